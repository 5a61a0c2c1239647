"""ActorTemplates: the bundled CRD's rules, the offline checks, and readiness."""

import pytest
from ansible_collections.warmpool.k8s.tests.lab.errors import ApiError
from ansible_collections.warmpool.k8s.tests.support.validating import IMAGE, manifest, said, validated

PINNED = "registry.example.com/agent@sha256:" + "0" * 64
DATA = {"name": "data", "durableDir": {}}


def template(**spec):
    whole = {"containers": [container()], "snapshotsConfig": snapshots(), **spec}
    return manifest("ate.dev/v1alpha1", "ActorTemplate", "agent", whole)


def container(**fields):
    return {"name": "main", "image": PINNED, **fields}


def snapshots(**fields):
    return {"location": "gs://bucket/agents", **fields}


def mounting(path="/data", volume=DATA):
    return {"volumes": [volume], "containers": [container(volumeMounts=[{"name": "data", "mountPath": path}])]}


def files(*items, sources=1):
    source = {"actorMetadata": {"items": [{"field": field, "path": path} for field, path in items]}}
    return mounting(volume={"name": "data", "systemInfo": {"dataSources": [source] * sources}})


def capabilities(**lists):
    return {"containers": [container(securityContext={"capabilities": lists})]}


def microvm(memory):
    return {"sandboxClass": "microvm", "resources": {"limits": {"memory": memory}}}


ACCEPTED = [
    {},
    mounting("/a/..b/.c"),
    files(("name", "a/name"), ("uid", "uid")),
    capabilities(add=["NET_ADMIN"], drop=["ALL"]),
    microvm("256Mi"),
    {"resources": {"limits": {"memory": "64Mi"}}},
    {"snapshotsConfig": snapshots(onCommit="Data")},
    {"snapshotsConfig": snapshots(onPause="Data", onCommit="Data")},
    {"sandboxClass": "microvm", "snapshotsConfig": snapshots(onResume={"fromData": "Golden"})},
]
REFUSED = [
    *(mounting(path) for path in ("/", "data", "/a/", "/a//b", "/a/../b", "/a/.", "/a:b", "/a\tb")),
    *(files(("name", path)) for path in ("/name", "name/", "../name", "a:b")),
    files(("name", "a"), ("name", "b")),
    files(("name", "a"), ("uid", "a")),
    files(("name", "a"), sources=2),
    mounting(volume={"name": "data"}),
    mounting(volume={**DATA, "systemInfo": {}}),
    mounting(volume={"name": "data", "systemInfo": {"dataSources": [{}]}}),
    {"volumes": [DATA]},
    {"containers": mounting()["containers"]},
    {"containers": [container(image=IMAGE)]},
    {"containers": [container(name="Main")]},
    capabilities(add=["ALL"]),
    capabilities(drop=["CAP_CHOWN"]),
    microvm("255Mi"),
    {"resources": {"requests": {"cpu": "1"}}},
    {"resources": {"claims": []}},
    {"snapshotsConfig": snapshots(onPause="Data")},
    {"snapshotsConfig": snapshots(onResume={"fromData": "Golden"})},
]


def wrong_verdicts(accepts):
    return [spec for spec in ACCEPTED if not accepts(spec)] + [spec for spec in REFUSED if accepts(spec)]


def accepted_by(lab, api_version="ate.dev/v1alpha1"):
    def accepts(spec):
        obj = template(**spec) | {"apiVersion": api_version, "metadata": {"name": "a", "namespace": "default"}}
        try:
            return bool(lab.api.create(obj, dryRun="All", fieldValidation="Strict"))
        except ApiError as error:
            if error.status != 422:
                raise
            return False

    return accepts


def test_the_bundled_rules_on_a_server(lab):
    assert wrong_verdicts(accepted_by(lab)) == []


def test_upstreams_rules_give_the_same_verdicts(make_lab, reference):
    theirs = reference / "upstream/substrate/2026-08-baseline/ate.dev_actortemplates.yaml"
    server = make_lab(crds=[theirs], standins=(), controller_manager=False, scheduler=False)
    assert wrong_verdicts(accepted_by(server)) == []


def test_the_same_verdicts_offline_with_no_rule_left_unchecked():
    assert wrong_verdicts(lambda spec: not said(validated(template(**spec)), "error")) == []
    assert [said(validated(template(**spec))) for spec in ACCEPTED] == [[]] * len(ACCEPTED)


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"snapshotsConfig": {"location": "bucket/agents"}}, "location: is not a bucket's address"),
        ({"snapshotsConfig": {"location": "s3://me:hunter2@bucket"}}, "with no login"),
        ({"containers": [container(), container()]}, 'containers[1].name: "main" is an earlier'),
        ({"workerSelector": {"matchExpressions": [{"key": "a", "operator": "Gt", "values": ["1"]}]}}, '"Gt" is not'),
        ({"workerSelector": {"matchExpressions": [{"key": "a", "operator": "In"}]}}, "matchExpressions[0].values"),
        ({"workerSelector": {"matchLabels": {"a": "b c"}}}, "workerSelector.matchLabels"),
    ],
)
def test_what_the_server_stores_and_substrate_cannot_use_is_refused(spec, words):
    (finding,) = said(validated(template(**spec)), "error")
    assert words in finding
    assert "hunter2" not in finding


def test_it_is_ready_only_once_a_worker_has_booted_it(run, fails, lab, namespace):
    agent = template(workerSelector={"matchLabels": {"for": namespace}}, resources={"limits": {"cpu": "2"}})
    pool = {"name": "p", "image": IMAGE, "labels": {"for": namespace}}

    def why_not(**options):
        run("apply", namespace=namespace, definitions=[agent], wait=False, **options)
        lab.eventually(lambda: "status" in lab.api.get("ate.dev/v1alpha1", "ActorTemplate", "agent", namespace))
        result = fails("apply", namespace=namespace, definitions=[agent], wait=True, wait_timeout=0)
        return result["resources"][0]["readiness"]["causes"][0]["reason"]

    assert why_not() == "NoPool"
    assert why_not(pools=[pool | {"replicas": 0, "resources": {"limits": {"cpu": 1}}}]) == "NoPool"
    assert why_not(pools=[pool | {"replicas": 0, "resources": {"limits": {"cpu": 2}}}]) == "NoWorker"
    lab.fault(namespace, "crash-loop", "agent")
    run("workerpool", namespace=namespace, name="p", replicas=1, wait=True)
    assert why_not() == "NotBooted"

    lab.heal(namespace)
    ready = run("apply", namespace=namespace, definitions=[agent], wait=True)
    assert (ready["changed"], ready["resources"][0]["readiness"]["state"]) == (False, "ready")

    run("workerpool", namespace=namespace, name="p", replicas=0, wait=True)
    idle = run("apply", namespace=namespace, definitions=[agent], wait=True)
    assert "no actor can start now: no worker is ready" in idle["resources"][0]["readiness"]["message"]

    edited = fails("apply", namespace=namespace, definitions=[template()])
    assert edited["failure"]["reason"] == "Immutable"
    removal = run("apply", namespace=namespace, definitions=[agent], state="absent", check=True)
    assert "can no longer be suspended" in removal["warnings"][0]
