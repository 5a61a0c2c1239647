"""The task and the playbook, through ansible-playbook."""

import json
from xml.etree import ElementTree

import yaml
from ansible.parsing.vault import VaultLib, VaultSecret
from ansible_collections.warmpool.k8s.tests.lab.users import rule
from ansible_collections.warmpool.k8s.tests.support.playing import ansible_playbook
from ansible_collections.warmpool.k8s.tests.support.validating import (
    IMAGE,
    autoscaler,
    config,
    encrypted_dataset,
    fluid,
    manifest,
    pool,
    said,
    secret,
    v1_pool,
    widget,
    widget_crd,
)

SPOT = f"""\
# Spot workers
apiVersion: ate.dev/v1alpha1
kind: WorkerPool
metadata: {{name: spot}}
spec:
  replicas: 1
  ateomImage: {IMAGE}
  template:
    nodeSelector:
      spot: no
"""
SPOT_FINDING = (
    "spec.template.nodeSelector.spot: must be a string, but is the boolean false, as YAML reads an unquoted no; "
    'put it in quotes: "no"'
)


def save(path, *documents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump_all(documents, sort_keys=False))


def task(module="validate", **options):
    return {f"warmpool.k8s.{module}": options, "ignore_errors": True}


def encrypted(text, password):
    return VaultLib().encrypt(text, VaultSecret(password)).decode()


def test_offline(play, tmp_path):
    save(tmp_path / "roles/own/files/pool.yml", pool("in-role"))
    save(tmp_path / "roles/own/tasks/main.yml", [task(src="pool.yml")])
    save(tmp_path / "pool.yml", pool("beside-playbook"))
    save(tmp_path / "braces.yml", pool("{{ 6 * 7 }}"))
    (tmp_path / "empty").mkdir()
    (tmp_path / "password").write_text("right")
    (tmp_path / "vaulted.yml").write_text(encrypted(SPOT, b"right"))
    (tmp_path / "locked.yml").write_text(encrypted(SPOT, b"other"))
    inline = encrypted("hunter 2", b"right").replace("\n", "\n        ")
    (tmp_path / "inline.yml").write_text(SPOT.replace("spot: no", f"spot: !vault |\n        {inline}"))

    played = play(
        [
            {"ansible.builtin.import_role": {"name": "own"}},
            task(src="pool.yml", junit="check-mode.xml", show=True) | {"check_mode": True},
            task(src=["locked.yml", "missing.yml", "vaulted.yml", "inline.yml"]),
            task(src="braces.yml") | {"register": "braces"},
            {"ansible.builtin.debug": {"msg": "{{ braces.findings[0].object }}"}},
            task(src="empty", pools=[{"name": "p", "replicas": 1, "image": IMAGE}]),
            task(),
            task(definitions=fluid("AlluxioRuntime")),
            task(definitions=yaml.safe_dump(widget({"a": 1})), crds=[widget_crd({})]),
        ],
        "--vault-password-file=password",
        environment={},
    )
    in_role, beside, files, _, braces, empty, nothing, lonely, custom = played
    assert [result["documents"][0]["object"] for result in (in_role, beside)] == [
        "WorkerPool in-role",
        "WorkerPool beside-playbook",
    ]
    assert not (tmp_path / "check-mode.xml").exists()
    assert played.output.splitlines().count("1 valid; 0 errors, 0 warnings.") == 1
    assert [(item["file"], item["line"]) for item in files["findings"]] == [
        ("missing.yml", None),
        ("locked.yml", None),
        ("vaulted.yml", 10),
        ("inline.yml", 4),
        ("inline.yml", 10),
    ]
    assert "--ask-vault-pass" in files["msg"]
    assert "hunter" not in json.dumps(files) + played.output
    assert braces["msg"] == "WorkerPool {{ 6 * 7 }}"
    for result in (empty, nothing):
        assert (result["failure"], result["findings"][0]["message"]) == (
            {"reason": "Invalid"},
            "there are no documents",
        )
    assert ("failure" in lonely, lonely["changed"]) == (False, False)
    assert "Dataset default/d is not in the input" in " ".join(played.output.split())
    assert said(custom) == ["spec.a: unknown field; remove it"]


def test_without_jsonschema(play, tmp_path):
    (tmp_path / "jsonschema.py").write_text("raise ImportError")
    environment = {"PYTHONPATH": str(tmp_path)}
    (result,) = play([task(definitions=pool())], environment=environment)
    assert result["failure"] == {"reason": "NotInstalled"}
    assert "requirements.txt" in result["msg"]


def test_the_playbook(tmp_path):
    save(tmp_path / "good.yml", pool(), manifest("v1", "Service", "s", {}))
    (tmp_path / "spot.yml").write_text(SPOT)
    command = ["warmpool.k8s.validate", "-e", "warmpool_validate_junit=out/report.xml", "-e"]

    hosts = {"a": None, "b": None, "c": {"warmpool_node_labels": {"cpu": "{{ ansible_facts.machine }}"}}}
    inventory = {"all": {"hosts": hosts, "vars": {"warmpool_node_taints": ["a=b:NoShedule"]}}}
    save(tmp_path / ".inventory.yml", inventory)

    played = ansible_playbook(tmp_path, *command, "warmpool_manifests=.", "-i", ".inventory.yml", succeeds=False)
    assert 'error: Host a and 2 more: warmpool_node_taints[0]: "NoShedule" is no effect' in played.output
    assert "note: Host c: warmpool_node_labels: not checked" in played.output
    assert f"spot.yml:10: error: WorkerPool spot: {SPOT_FINDING}" in played.output.splitlines()
    assert ElementTree.parse(tmp_path / "out/report.xml").getroot().get("failures") == "2"

    variables = {"warmpool_manifests": ["good.yml"], "warmpool_pools": [{"name": "q", "replicas": 1, "image": IMAGE}]}
    played = ansible_playbook(tmp_path, *command, json.dumps(variables))
    assert "2 valid, 1 skipped (no schema); 0 errors, 0 warnings." in played.output.splitlines()
    assert ElementTree.parse(tmp_path / "out/report.xml").getroot().get("failures") == "0"


def test_with_a_cluster(play, path, lab, namespace, proxy, tmp_path):
    stored = {"name": "stored", "namespace": namespace}
    lab.api.create(pool() | {"metadata": stored})
    lab.api.create(fluid("Dataset") | {"metadata": stored})
    save(
        tmp_path / "input.yml",
        pool("good"),
        pool("twice-wrong", replicas=-1, template={"nodeSelector": {"a": 1}}),
        manifest("v1", "Service", "only-the-server-knows", {"ports": [{"port": 70000}]}),
        v1_pool("not-served"),
        pool("homeless") | {"metadata": {"name": "homeless", "namespace": "nowhere"}},
        fluid("AlluxioRuntime", "stored", replicas=1),
        fluid("AlluxioRuntime", "lonely", replicas=1),
        widget({}),
    )
    options = {"cluster": True, "namespace": namespace, "kubeconfig": str(proxy.kubeconfig)}
    pools = [{"name": "stored", "replicas": 5}, {"name": "new", "replicas": 5}, {"name": "typo", "replica": 5}]
    confined = lab.create_user([rule("ate.dev", "workerpools", "get")], namespace)

    result, scaled, forbidden = play(
        [
            task(src="input.yml", **options),
            task(pools=pools, **options),
            task(definitions=pool(replicas=-1), **options | {"kubeconfig": str(confined.kubeconfig)}),
        ],
        path=path,
    )

    assert [(item["index"], item["severity"], item["path"], item["line"]) for item in result["findings"]] == [
        (1, "error", "spec.replicas", 14),
        (1, "error", "spec.template.nodeSelector.a", 18),
        (2, "error", "spec.ports[0].port", 26),
        (2, "error", "spec.ports[0].targetPort", 26),
        (3, "error", "apiVersion", 28),
        (4, "error", "metadata.namespace", 47),
        (6, "warning", "metadata.name", 62),
        (7, "error", "apiVersion", 66),
    ]
    assert "only as ate.dev/v1alpha1" in result["msg"]
    assert result["counts"]["valid"] == 3
    assert [(item["index"], item["path"]) for item in scaled["findings"]] == [(2, ""), (1, "spec.ateomImage")]
    assert forbidden["failure"]["reason"] == "Forbidden"
    assert said(forbidden) == ["spec.replicas: -1 is too small; give at least 0"]
    assert proxy.seen("dry-run")
    assert not proxy.seen("write")
    assert (tmp_path / "shipments").exists() == (path == "shipped")


def test_what_the_input_refers_to_is_looked_up(run, lab, namespace):
    lab.api.create(secret(token="hunter2") | {"metadata": {"name": "keys", "namespace": namespace}})

    def warnings(*definitions):
        result = run("validate", cluster=True, namespace=namespace, definitions=definitions)
        assert "hunter2" not in json.dumps(result)
        return [item["message"] for item in result["findings"]]

    assert warnings(encrypted_dataset(), pool(template={"priorityClassName": "system-node-critical"})) == []
    assert warnings(encrypted_dataset(key="other")) == ['Secret "keys" has no key "other"']
    for lonely in (encrypted_dataset("gone"), pool(template={"priorityClassName": "gone"}), autoscaler("gone")):
        (message,) = warnings(lonely)
        assert "gone is in neither the input nor the cluster" in message


def test_what_an_object_refers_to_is_not_deleted_without_disruption(run, fails, namespace):
    priority = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": namespace}}
    needed = [secret(token="hunter2"), priority | {"value": 1}]
    users = [encrypted_dataset(), pool(replicas=0, template={"priorityClassName": namespace})]
    run("apply", namespace=namespace, definitions=needed + users)
    removal = {"namespace": namespace, "state": "absent", "allow_disruption": False}
    message = fails("apply", definitions=needed, **removal)["msg"]
    assert f"takes it from Dataset {namespace}/d" in message
    assert f"takes it from WorkerPool {namespace}/p" in message
    assert run("apply", definitions=needed + users, **removal)["changed"]


def test_the_served_schema_counts_and_the_server_runs_what_we_cannot(play, make_lab):
    rules = [{"rule": "self.size != '3'", "message": "not three"}, {"rule": "isQuantity(self.size)", "message": "size"}]
    schema = {"properties": {"size": {"type": "string", "maxLength": 9}}, "x-kubernetes-validations": rules}
    lab = make_lab(crds=[widget_crd(schema)], standins=(), controller_manager=False, scheduler=False)
    sizes = [widget({"size": "1Gi"}, "a"), widget({"size": "big"}, "b"), widget({"size": "3", "sise": "1"}, "c")]
    pools = [{"name": "p", "replicas": 1, "image": IMAGE}]
    # A task with `async` is answered in the foreground.
    checking = task(definitions=sizes, pools=pools, cluster=True) | {"async": 300, "poll": 1}

    (result,) = play([checking], environment=lab.environment())

    assert [document["verdict"] for document in result["documents"]] == ["valid", "invalid", "invalid", "invalid"]
    assert [item["message"] for item in result["findings"]] == [
        "size",
        "unknown field",
        "not three",
        "the cluster has no CRD workerpools.ate.dev",
    ]


def test_apply_says_what_validate_says(play, path, lab, namespace, tmp_path):
    (tmp_path / "spot.yml").write_bytes(SPOT.replace("\n", "\r\n").encode("utf-16"))
    rivals = [pool(sandboxClass="microvm", sandboxConfigName="c"), config()]
    inputs = [{"src": "spot.yml"}, {"definitions": rivals}, {"definitions": [widget_crd({}), widget({"a": 1})]}]

    results = play(
        [task(module, namespace=namespace, **given) for given in inputs for module in ("validate", "apply")], path=path
    ).results

    for validated, applied in zip(results[::2], results[1::2]):
        assert said(applied) == said(validated) != []
        assert applied["failure"] == {"reason": "Invalid"}
    assert f"  spot.yml:10: {SPOT_FINDING}" in results[1]["msg"].splitlines()
    assert lab.api.list("ate.dev/v1alpha1", "WorkerPool", namespace) == []
    assert lab.api.find("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com") is None
