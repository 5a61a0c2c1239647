"""Seeded random nodes, the pods that run on them, and a pool that wants to. A label keeps the fleets apart."""

import random
from dataclasses import dataclass

from ..lab.nodes import node
from ..lab.standins.workers import CLASS_KEY, Generation, deployment

GPU = "nvidia.com/gpu"
#: The second has a LimitRange.
NAMESPACES = ("plain", "limited")
_TAINTS = [
    {"key": "team", "value": "a", "effect": "NoSchedule"},
    {"key": "team", "value": "b", "effect": "NoExecute"},
    {"key": "soft", "effect": "PreferNoSchedule"},
    {"key": CLASS_KEY, "value": "microvm", "effect": "NoSchedule"},
    {"key": CLASS_KEY, "value": "gvisor", "effect": "NoSchedule"},
]
_TOLERATIONS = [
    {"operator": "Exists"},
    {"operator": "Exists", "effect": "NoExecute"},
    {"key": "team", "operator": "Exists"},
    {"key": "team", "value": "a"},
    {"key": "team", "operator": "Equal", "value": "b", "effect": "NoSchedule"},
    {"key": "node.kubernetes.io/unschedulable", "operator": "Exists"},
]
_EXPRESSIONS = [
    {"key": "zone", "operator": "In", "values": ["a", "b"]},
    {"key": "zone", "operator": "NotIn", "values": ["a"]},
    {"key": "zone", "operator": "Exists"},
    {"key": "size", "operator": "DoesNotExist"},
    {"key": "size", "operator": "Gt", "values": ["4"]},
    {"key": "size", "operator": "Lt", "values": ["16"]},
]
SETTING = [
    {
        "apiVersion": "v1",
        "kind": "LimitRange",
        "metadata": {"name": "defaults", "namespace": "limited"},
        "spec": {"limits": [{"type": "Container", "defaultRequest": {"cpu": "400m", "memory": "700Mi"}}]},
    },
    {
        "apiVersion": "node.k8s.io/v1",
        "kind": "RuntimeClass",
        "metadata": {"name": "heavy"},
        "handler": "heavy",
        "overhead": {"podFixed": {"cpu": "250m", "memory": "300Mi"}},
    },
]


@dataclass
class Fleet:
    name: str
    nodes: list
    #: Each pod with its fate: running, finished or terminating.
    tenants: list
    pool: dict
    generation: Generation

    def worker(self, number):
        """A pod as the stand-in for the pool's controller would make it, not as the collection believes."""
        pool = {**self.pool, "metadata": {**self.pool["metadata"], "uid": "none"}}
        template = deployment(pool, self.generation)["spec"]["template"]
        template["spec"].pop("serviceAccountName", None)
        metadata = {**template["metadata"], "name": f"{self.name}-{number}", "namespace": pool["metadata"]["namespace"]}
        return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}


def random_fleet(seed):
    dice, name = random.Random(seed), f"fleet-{seed}"
    nodes = [_node(dice, name, number) for number in range(dice.randint(2, 5))]
    names = [item["metadata"]["name"] for item in nodes]
    tenants = [_tenant(dice, f"{name}-tenant-{number}", dice.choice(names)) for number in range(dice.randint(0, 5))]
    generation = dice.choice([Generation.BASELINE, Generation.WORKER_IMAGE, Generation.CLASSES])
    return Fleet(name, nodes, tenants, _pool(dice, name, names, generation), generation)


def _some(dice, chance, **candidates):
    return {key: dice.choice(values) for key, values in candidates.items() if dice.random() < chance}


def _node(dice, fleet, number):
    labels = _some(dice, 0.75, zone="abc", size=["2", "8", "32", "1_0", "big"], **{CLASS_KEY: ["microvm"]})
    allocatable = {
        **_some(dice, 1, cpu=["1", "1900m", "3", "4"], memory=["2Gi", "3G", "6000Mi"], pods=[2, 4, 6]),
        **_some(dice, 0.7, **{GPU: [1, 2, 4], "ate.dev/kvm": [2, 1000], "ephemeral-storage": ["1Gi", "5Gi"]}),
    }
    taints = list({(taint["key"], taint["effect"]): taint for taint in _TAINTS if dice.random() < 0.1}.values())
    state = {"ready": dice.random() > 0.05, "unschedulable": dice.random() < 0.1}
    return node(f"{fleet}-node-{number}", {"fleet": fleet, **labels}, taints, allocatable, **state)


def _container(dice, name, **fields):
    resources = {"requests": _some(dice, 0.7, cpu=["100m", "0.5", "1"], memory=["256Mi", "1G", "1.5Gi"])}
    resources["limits"] = _some(dice, 0.15, cpu=["1200m"], **{GPU: ["1"]})
    return {"name": name, "image": "image", "resources": resources, **fields}


def _tenant(dice, name, node_name):
    spec = {"nodeName": node_name, "containers": [_container(dice, f"c{n}") for n in range(dice.randint(1, 2))]}
    if dice.random() < 0.15:
        spec = {**spec, "containers": [{"name": "c", "image": "image"}], "resources": {"requests": {"cpu": "700m"}}}
    else:
        sidecar = {"restartPolicy": ["Always"]}
        spec["initContainers"] = [
            _container(dice, f"i{n}", **_some(dice, 0.5, **sidecar)) for n in range(dice.randint(0, 2))
        ]
    spec.update(_some(dice, 0.2, runtimeClassName=["heavy"]))
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "plain"}, "spec": spec}
    return pod, dice.choice(["running"] * 4 + ["finished", "terminating"])


def _term(dice, node_names):
    if dice.random() < 0.2:
        operator = dice.choice(["In", "NotIn"])
        return {"matchFields": [{"key": "metadata.name", "operator": operator, "values": [dice.choice(node_names)]}]}
    expressions = dice.sample(_EXPRESSIONS, dice.choice([0, 1, 1, 1, 2]))
    return {"matchExpressions": expressions} if expressions else {}


def _pool(dice, name, node_names, generation):
    sandbox = dice.choice(["gvisor", "gvisor", "microvm"])
    requests = _some(dice, 0.6, cpu=["0", "333m", "0.5", "1"], memory=["512Mi", "1e9", "1.1Gi"])
    limits = {**_some(dice, 0.3, cpu=["1"], memory=["2Gi"]), **_some(dice, 0.15, **{"ephemeral-storage": ["2G"]})}
    if sandbox == "gvisor":
        limits.update(_some(dice, 0.3, **{GPU: ["1", "2"]}))
    template = {
        "nodeSelector": {"fleet": name, **_some(dice, 0.15, zone="ab")},
        "tolerations": dice.sample(_TOLERATIONS, dice.randint(0, 2)),
        "resources": {"requests": requests, "limits": limits},
    }
    if dice.random() < 0.4:
        terms = [_term(dice, node_names) for _ in range(dice.randint(1, 3))]
        template["nodeAffinity"] = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    identity = {
        Generation.BASELINE: {"ateomImage": "image", "sandboxClass": sandbox},
        Generation.WORKER_IMAGE: {"workerImage": "image", "sandboxClass": sandbox},
        Generation.CLASSES: {"workerImage": "image", "sandboxClasses": [{"name": sandbox}]},
    }[generation]
    return {
        "apiVersion": "ate.dev/v1alpha1",
        "kind": "WorkerPool",
        "metadata": {"name": name, "namespace": dice.choice(NAMESPACES)},
        "spec": {"replicas": 1, **identity, "template": template},
    }
