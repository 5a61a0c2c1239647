"""The stand-ins mislead as the real controllers do. If they told the truth, tests of readiness would prove nothing."""

import pytest
from ansible_collections.warmpool.k8s.tests.lab.api import eventually, identity
from ansible_collections.warmpool.k8s.tests.lab.standins import nvidia
from ansible_collections.warmpool.k8s.tests.lab.standins.fluid.engines import ENGINES

FLUID = "data.fluid.io/v1alpha1"
TIER = {"levels": [{"mediumtype": "MEM", "path": "/dev/shm", "quota": "1024Mi"}]}


@pytest.fixture
def create(lab, namespace):
    def create(api_version, kind, spec, name="demo"):
        metadata = {"name": name, "namespace": namespace}
        return lab.api.create({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})

    return create


@pytest.fixture
def until(lab):
    def until(obj, holds):
        return eventually(lambda: holds(fresh := lab.api.get(*identity(obj))) and fresh, f"{obj['kind']} to change")

    return until


def test_pool_counters_hide_a_rollout_that_cannot_finish(lab, namespace, create, until):
    pool = create("ate.dev/v1alpha1", "WorkerPool", {"replicas": 2, "ateomImage": "example.com/worker:v1"})
    until(pool, lambda pool: pool["status"]["readyReplicas"] == 2)

    lab.api.patch(*identity(pool), {"spec": {"ateomImage": "example.com/worker:missing"}})

    assert until(pool, lambda pool: pool["status"]["replicas"] == 3)["status"]["readyReplicas"] == 2
    eventually(lambda: "ImagePullBackOff" in str(lab.api.list("v1", "Pod", namespace)))


def test_faults_end_when_healed(lab, namespace, create, until):
    lab.fault(namespace, "paused", "held")
    lab.fault(namespace, "terminating")
    held, free = (
        create("ate.dev/v1alpha1", "WorkerPool", {"replicas": 1, "ateomImage": "example.com/worker:v1"}, name)
        for name in ("held", "free")
    )
    until(free, lambda pool: pool["status"]["readyReplicas"])
    assert "status" not in lab.api.get(*identity(held))

    (pod,) = lab.api.list("v1", "Pod", namespace)
    lab.api.delete(*identity(pod))
    lab.heal(namespace, "paused")
    until(held, lambda pool: pool["status"]["readyReplicas"])
    assert lab.api.find(*identity(pod))

    lab.heal(namespace)
    eventually(lambda: not lab.api.find(*identity(pod)))


def test_every_engine_binds_and_goes_with_its_dataset(lab, namespace, create, until):
    template = {"template": {"spec": {"containers": [{"name": "main", "image": "example.com/cache:1"}]}}}
    topology = dict.fromkeys(["master", "worker", "client"], template)
    common = {"apiVersion": FLUID, "metadata": {"name": namespace}}
    profile = lab.api.create({**common, "kind": "ThinRuntimeProfile", "spec": {"fileSystemType": "nfs"}})
    runtime_class = lab.api.create({**common, "kind": "CacheRuntimeClass", "fileSystemType": "x", "topology": topology})
    specs = {"ThinRuntime": {"profileName": namespace}, "CacheRuntime": {"runtimeClassName": namespace}}
    datasets = []
    for kind, engine in ENGINES.items():
        create(FLUID, kind, specs.get(kind, {"replicas": 1, "tieredstore": TIER}), engine.type)
        datasets.append(create(FLUID, "Dataset", {"placement": "Shared"}, engine.type))
    datasets.append(create(FLUID, "Dataset", {"mounts": [{"mountPoint": f"dataset://{namespace}/efc"}]}, "reference"))

    for dataset in datasets:
        until(dataset, lambda dataset: dataset["status"]["phase"] == "Bound")
        until(
            {**dataset, "apiVersion": "v1", "kind": "PersistentVolumeClaim"}, lambda c: c["status"]["phase"] == "Bound"
        )
    for obj in [*datasets, profile, runtime_class]:
        lab.api.delete(*identity(obj))

    for api_version, kind in [*((FLUID, kind) for kind in ENGINES), ("v1", "PersistentVolumeClaim"), ("v1", "Pod")]:
        eventually(lambda kind=(api_version, kind): not lab.api.list(*kind, namespace), f"each {kind} to go")


def test_vineyard_rewrites_its_spec_and_keeps_a_stale_status(lab, namespace, create, until):
    dataset = create(FLUID, "Dataset", {})
    spec = {"replicas": 1, "tieredstore": TIER, "worker": {"resources": {"requests": {"cpu": "0.5"}}}}
    runtime = create(FLUID, "VineyardRuntime", spec)
    until(dataset, lambda dataset: dataset["status"]["phase"] == "Bound")

    lab.fault(namespace, "unready")
    workers = {
        "apiVersion": "apps/v1",
        "kind": "StatefulSet",
        "metadata": {"name": "demo-worker", "namespace": namespace},
    }
    until(workers, lambda workers: "readyReplicas" not in workers["status"])

    runtime = lab.api.get(*identity(runtime))
    assert runtime["status"]["workerPhase"] == "Ready"
    assert runtime["spec"]["worker"]["resources"]["requests"] == {"cpu": "500m", "memory": "1524Mi"}
    assert runtime["spec"]["tieredstore"]["levels"][0]["quota"] == "1Gi"


def test_fluid_explains_a_stall_only_in_an_event(lab, namespace, create):
    runtime = create(FLUID, "JuiceFSRuntime", {})

    (event,) = eventually(lambda: lab.api.list("v1", "Event", namespace, fields="reason=ErrorProcessRuntime"))

    assert "No dataset can be bound" in event["message"]
    assert "status" not in lab.api.get(*identity(runtime))


def test_a_domain_flickers_before_it_is_ready(lab, namespace, create):
    spec = {"numNodes": 2, "channel": {"resourceClaimTemplate": {"name": "channel"}}}
    domain = create("resource.nvidia.com/v1beta1", "ComputeDomain", spec)
    for node in ("node-1", "node-2"):
        nvidia.join(lab.api, domain, node)

    seen = []
    for event in lab.api.watch(
        lab.api.path(*identity(domain)[:2], namespace=namespace), domain["metadata"]["resourceVersion"]
    ):
        status = event["object"].get("status", {})
        seen.append((status.get("status"), {node["status"] for node in status.get("nodes", [])} == {"Ready"}))
        if seen[-1] == ("Ready", True):
            break

    assert seen[-3:] == [("Ready", False), ("NotReady", False), ("Ready", True)]
    ours = f"{nvidia.DOMAIN}={domain['metadata']['uid']}"
    (clique,) = lab.api.list(domain["apiVersion"], "ComputeDomainClique", nvidia.DRIVER_NAMESPACE, labels=ours)
    assert sorted(daemon["index"] for daemon in clique["daemons"]) == [0, 1]
    assert lab.api.list("resource.k8s.io/v1", "ResourceClaimTemplate", namespace, labels=ours)

    lab.api.delete(*identity(domain), wait=True)
    eventually(lambda: not lab.api.find(*identity(clique)))
    for node in ("node-1", "node-2"):
        lab.api.patch("v1", "Node", node, patch={"metadata": {"labels": {nvidia.CLIQUE_LABEL: None}}})
