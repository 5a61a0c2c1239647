"""Fluid's Runtime controllers, one for all engines."""

import time

from ...api import identity
from ..loop import is_deleted, owner_reference
from . import status, workloads
from .base import FluidController, StallError, claims, name_problem
from .engines import ENGINES, dataset_id, fuse_label, origin_of, tiers
from .rewriting import rewrite

_TIMER_SECONDS = 90


class Runtimes(FluidController):
    kinds = (("v1", "Pod"), ("v1", "PersistentVolumeClaim"), ("apps/v1", "StatefulSet"), ("apps/v1", "DaemonSet"))
    groups = (*FluidController.groups, "workload.fluid.io")

    def __init__(self, loop):
        super().__init__(loop)
        # All by the Runtime's UID.
        self._sent = {}  # and role: the manifest last applied
        self._looked = {}  # (generation, when to look again), for engines that run on a timer
        self._claimed = set()
        self._fuse_nodes = {}  # (node, label) pairs

    def keys(self, obj):
        name, namespace = obj["metadata"]["name"], obj["metadata"].get("namespace")
        if obj["kind"] == "Pod" and not claims(obj):
            return []
        # A Dataset may be the origin of references in other namespaces.
        candidates = [each for kind in ENGINES for each in self.loop.list(kind, namespace)]
        if obj["kind"] == "Dataset":
            candidates += [each for each in self.loop.list("ThinRuntime") if "profileName" not in each.get("spec", {})]
        elif namespace and obj["kind"] != "Pod":
            candidates = [each for each in candidates if name.startswith(each["metadata"]["name"])]
        return [identity(each)[1:] for each in candidates]

    def sync(self, runtime):
        engine = ENGINES[runtime["kind"]]
        dataset = self.loop.get("Dataset", *identity(runtime)[2:])
        if is_deleted(runtime):
            self._finalize(runtime, engine, dataset)
            return
        runtime_class = self._check(runtime, engine, dataset)
        runtime = self._adopt(runtime, engine, dataset)
        if status.bound_type(dataset) not in (None, engine.type):
            raise StallError(_missing_workload(f"{runtime['metadata']['name']}-worker"))
        if origin_of(dataset):
            self._follow_origin(runtime, engine, dataset)
            return

        bound = status.bound_type(dataset) == engine.type
        if not bound:
            self._check_setup(runtime, engine, dataset)
        wanted = workloads.workloads(runtime, engine, dataset, runtime_class)
        try:
            present = {role: self._converge(runtime, engine, role, manifest) for role, manifest in wanted.items()}
        except StallError:
            if bound and engine.type == "alluxio":
                self.set_status(dataset, status.checked_dataset(dataset, healthy=False))
            raise
        if bound and self._is_asleep(runtime, engine):
            self._serve(runtime, dataset)
            return
        binds = bound or status.can_bind(present)
        self.set_status(runtime, status.of_runtime(runtime, engine, present, binds))
        if binds:
            self._bind(runtime, engine, dataset, dataset.get("spec", {}).get("mounts"))

    def _check(self, runtime, engine, dataset):
        """Stall on what stops the controller before it touches anything. Returns the CacheRuntimeClass, if any."""
        name, spec = runtime["metadata"]["name"], runtime.get("spec", {})
        if problem := name_problem(runtime):
            raise StallError(f"Failed to create ddc engine due to error {problem}")
        if any("quota" not in tier and "quotaList" not in tier for tier in tiers(runtime)):
            problem = "either quota or quotaList must be set"
            raise StallError(f"Process Runtime error engine {name} failed to get runtime info: {problem}")
        if not dataset:
            raise StallError("No dataset can be bound to the runtime, waiting.")
        if engine.type == "thin" and not origin_of(dataset):
            self._require("ThinRuntimeProfile", spec.get("profileName", ""), "thinruntime profile")
        if engine.type == "cache":
            return self._require("CacheRuntimeClass", spec["runtimeClassName"], "runtime class")
        return None

    def _require(self, kind, name, label):
        found = self.loop.get(kind, name)
        if not found:
            problem = f'{kind}.data.fluid.io "{name}" not found'
            raise StallError(f"Process Runtime error error when getting {label} {name}: {problem}")
        return found

    def _adopt(self, runtime, engine, dataset):
        metadata, label = runtime["metadata"], {"fluid.io/dataset-id": dataset_id(dataset)}
        if _finalizer(engine) in metadata.get("finalizers", []):
            return runtime
        self.api.patch(*identity(dataset), {"metadata": {"labels": label}}, manager="controller")
        metadata = {
            **metadata,
            "labels": {**metadata.get("labels", {}), **label},
            "finalizers": [*metadata.get("finalizers", []), _finalizer(engine)],
            "ownerReferences": metadata.get("ownerReferences") or [owner_reference(dataset, controller=False)],
        }
        rewritten = {**runtime, "metadata": metadata, "spec": rewrite(runtime, engine)}
        return self.api.replace(rewritten, manager=f"{engine.type}runtime-controller")

    def _check_setup(self, runtime, engine, dataset):
        name = runtime["metadata"]["name"]
        helm = f"failed to install kubernetes resources of /charts/{engine.type}: Error: INSTALLATION FAILED:"
        problems = {
            f"{helm} timed out waiting for the condition": self.has_fault(runtime, "setup-fails"),
            f'{helm} release name "{name}": the length must not be longer than 53': len(name) > 53,
            "the tieredstore is empty": engine.type == "vineyard" and not tiers(runtime),
            f'StatefulSet.apps "{name}-worker" not found': (
                engine.type == "thin" and runtime["spec"].get("worker", {}).get("enabled")
            ),
        }
        for problem in filter(problems.get, problems):
            self.set_status(dataset, status.failed_dataset(dataset, problem))
            raise StallError(f"Failed to setup ddc engine due to error {problem}")

    def _converge(self, runtime, engine, role, manifest):
        """The role's workload. A deleted one is not made again, and most edits never reach it."""
        current, key = self.loop.get(*identity(manifest)[1:]), (runtime["metadata"]["uid"], role)
        if not current and key in self._sent and not self.api.find(*identity(manifest)):
            raise StallError(_missing_workload(manifest["metadata"]["name"]))
        if not current or (engine.follows_edits and self._sent.get(key) != manifest):
            current = self.api.apply(manifest, manager="helm")
            self._sent[key] = manifest
        if role == "worker" and current["spec"]["replicas"] != manifest["spec"]["replicas"]:
            return self.patch(current, {"spec": {"replicas": manifest["spec"]["replicas"]}})
        return current

    def _is_asleep(self, runtime, engine):
        """Whether a bound Runtime keeps its old status for now. A spec edit or its timer wakes it."""
        if not engine.timer_only:
            return False
        uid, generation = runtime["metadata"]["uid"], runtime["metadata"]["generation"]
        seen, alarm = self._looked.get(uid, (None, 0))
        asleep = seen == generation and time.monotonic() < alarm
        if not asleep:
            self._looked[uid] = generation, (alarm := time.monotonic() + _TIMER_SECONDS)
        self.loop.schedule(self, identity(runtime)[1:], alarm - time.monotonic())
        return asleep

    def _follow_origin(self, runtime, engine, dataset):
        """A reference has no workloads: both of its objects get a copy of the origin's status."""
        name, namespace = origin_of(dataset)
        origin = self.loop.get("Dataset", name, namespace)
        kinds = [kind for kind, each in ENGINES.items() if origin and each.type == status.bound_type(origin)]
        source = kinds and self.loop.get(kinds[0], name, namespace)
        if not source:
            raise StallError(f"Failed to setup ddc engine due to error dataset {namespace}/{name} is not bound")
        copied = {**status.of_runtime(runtime, engine, {}, True), **source.get("status", {})}
        self.set_status(runtime, {**copied, "mounts": dataset["spec"]["mounts"]})
        self._bind(runtime, engine, dataset, origin["status"].get("mounts"))

    def _bind(self, runtime, engine, dataset, mounts):
        if not status.bound_type(dataset):
            self.set_status(dataset, status.bound_dataset(dataset, engine, mounts))
        elif dataset["status"]["phase"] == "Failed":
            self.set_status(dataset, status.checked_dataset(dataset, healthy=True))
        self._serve(runtime, dataset)

    def _serve(self, runtime, dataset):
        """Make the volume and claim, once; and, as the CSI plugin, start fuse where a pod mounts the claim."""
        uid = runtime["metadata"]["uid"]
        if uid not in self._claimed and not self.has_fault(runtime, "no-claim"):
            for obj in workloads.volume_and_claim(dataset):
                if not self.api.find(*identity(obj)):  # Someone else's claim of that name is left alone.
                    self.api.create(obj)
            self._claimed.add(uid)
        labelled = self._fuse_nodes.setdefault(uid, set())
        nodes = {pod["spec"]["nodeName"] for pod in self.users(runtime) if "nodeName" in pod["spec"]}
        for node, label in {(node, fuse_label(dataset)) for node in nodes} - labelled:
            self._label_node(node, label, "true")
            labelled.add((node, label))

    def _label_node(self, node, label, value):
        if self.api.find("v1", "Node", node):
            self.api.patch("v1", "Node", node, patch={"metadata": {"labels": {label: value}}}, manager="fluid-csi")

    def _finalize(self, runtime, engine, dataset):
        name, namespace = identity(runtime)[2:]
        if _finalizer(engine) not in runtime["metadata"].get("finalizers", []):
            return
        claim = self.api.find("v1", "PersistentVolumeClaim", name, namespace)
        if claim and claim["metadata"].get("annotations", {}).get("CreatedBy") == "fluid":
            self.api.delete(*identity(claim))  # At once, even while a pod uses it.
            if self.users(runtime):
                raise StallError(f"Failed to delete volume the PVC {name} in ns {namespace} is not cleaned up")
            return
        self.api.delete("v1", "PersistentVolume", workloads.volume_name(runtime))
        for role in engine.roles:
            self.api.delete(*workloads.address(runtime, engine, role))
        for node, label in self._fuse_nodes.pop(runtime["metadata"]["uid"], ()):
            self._label_node(node, label, None)
        if dataset and status.bound_type(dataset) == engine.type:
            self.set_status(dataset, status.unbound_dataset(dataset))
        self.set_finalizer(runtime, _finalizer(engine), False)


def _finalizer(engine):
    return f"{engine.type}-runtime-controller-finalizer"


def _missing_workload(name):
    return f'Failed to sync the ddc due to StatefulSet.apps "{name}" not found'
