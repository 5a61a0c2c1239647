"""A ready Runtime with all that belongs to it, as objects in memory."""

from ...plugins.module_utils.common.model import Goal
from ...plugins.module_utils.common.values import clone, put
from ...plugins.module_utils.kinds.fluid.kinds import RUNTIME_KINDS
from .fluid import KINDS, MEMORY, RUNTIME_CLASS
from .world import Snapshot

WORKLOADS = {
    **dict.fromkeys(("alluxio", "goosefs", "vineyard", "efc"), ("demo-master", "demo-worker", "demo-fuse")),
    "jindo": ("demo-jindofs-master", "demo-jindofs-worker", "demo-jindofs-fuse"),
    "juicefs": ("demo-worker", "demo-fuse"),
    "thin": ("demo-fuse",),
    "cache": ("demo-master", "demo-worker", "demo-client"),
}
EARLIER, CREATED, LATER = (f"2030-01-01T00:0{minute}:00Z" for minute in range(3))


def stored(kind, name="demo", **fields):
    metadata = {"name": name, "namespace": "ns", "uid": f"{kind}-{name}", "generation": 1, "creationTimestamp": CREATED}
    return {"kind": kind, "metadata": metadata, **fields}


def workload(engine, name):
    if name.endswith(("fuse", "client")):
        return stored("DaemonSet", name, spec={}, status={"desiredNumberScheduled": 0, "numberReady": 0})
    count = 2 if name.endswith("worker") else 1
    template = {"spec": {"containers": [{"name": "main", "image": "example.com/fs:1", "resources": {}}]}}
    status = {"observedGeneration": 1, "replicas": count, "readyReplicas": count, "updatedReplicas": count}
    kind = "AdvancedStatefulSet" if engine == "cache" else "StatefulSet"
    return stored(kind, name, spec={"replicas": count, "template": template}, status=status)


class Healthy:
    """A Runtime with two workers and all that belongs to it, to be spoilt by a test."""

    def __init__(self, engine):
        self.engine = engine
        spec = {"replicas": 2, "tieredstore": {"levels": MEMORY}}
        if engine == "cache":
            spec = {"runtimeClassName": "generic", "worker": {"replicas": 2}}
        claim = stored("PersistentVolumeClaim", spec={"volumeName": "ns-demo"}, status={"phase": "Bound"})
        claim["metadata"]["annotations"] = {"CreatedBy": "fluid"}
        self.objects = {
            "runtime": stored(KINDS[engine], spec=spec, status={"valueFile": "values"}),
            "dataset": stored("Dataset", spec={}, status={"phase": "Bound", "runtimes": [{"type": engine}]}),
            "claim": claim,
            "class": clone(RUNTIME_CLASS),
            **{name.rpartition("-")[2]: workload(engine, name) for name in WORKLOADS[engine]},
        }

    def change(self, changes):
        for path, value in changes.items():
            put(self.objects, tuple(path.split(".")), clone(value))
        return self

    def warn(self, message, when=LATER, about="runtime", reason="ErrorProcessRuntime"):
        event = {"type": "Warning", "reason": reason, "message": message, "lastTimestamp": when}
        self.objects[message] = stored("Event", message, involvedObject=self.objects[about]["metadata"], **event)
        return self

    def world(self, unreadable=()):
        return Snapshot(*self.objects.values(), unreadable=unreadable)

    def judge(self, min_ready=None, unreadable=()):
        return RUNTIME_KINDS[self.engine].judge(self.objects["runtime"], self.world(unreadable), Goal(min_ready))


def reasons(verdict):
    return [cause.reason for cause in verdict.causes]
