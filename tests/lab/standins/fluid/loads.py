"""Fluid's DataLoad controller, and the loader that it runs as a Job.

A loader ends as soon as its pod is ready. It fails on the path /missing. Loading / caches 100% of the Dataset, and any
other path 57%.
"""

from ...api import identity
from ..loop import is_deleted, is_pod_ready, owner_reference
from . import status
from .base import FluidController, StallError

_FINALIZER = "fluid-dataload-controller-finalizer"
_ENGINES = ("alluxio", "goosefs", "jindo", "juicefs", "cache")


class DataLoads(FluidController):
    kinds = (("v1", "Pod"), ("batch/v1", "Job"))

    def keys(self, obj):
        namespace = obj["metadata"].get("namespace")
        return [identity(load)[1:] for load in self.loop.list("DataLoad", namespace)] if namespace else []

    def sync(self, load):
        if is_deleted(load):
            self.set_finalizer(load, _FINALIZER, False)
            return
        target = load.get("spec", {}).get("dataset", {})
        dataset = self.loop.get("Dataset", target.get("name"), target.get("namespace"))
        if not dataset:
            raise StallError(f"Target dataset: {target.get('name')} not found", "TargetDatasetNotFound")
        if not status.bound_type(dataset):
            return
        if not load["metadata"].get("ownerReferences"):
            owners = [owner_reference(dataset, controller=False)]
            load = self.patch(load, {"metadata": {"finalizers": [_FINALIZER], "ownerReferences": owners}})
        if load.get("status", {}).get("phase") not in ("Complete", "Failed"):
            self.set_status(load, {"conditions": [], "duration": "Unfinished", **self._advance(load, dataset)})

    def _advance(self, load, dataset):
        namespace, spec = load["metadata"]["namespace"], load["spec"]
        if "runAfter" in spec:
            before = self.loop.get(spec["runAfter"]["kind"], spec["runAfter"]["name"], namespace) or {}
            if before.get("status", {}).get("phase") != "Complete":
                return {"phase": "Pending", "waitingFor": {"operationComplete": True}}
        if status.bound_type(dataset) not in _ENGINES:
            self.warn(load, "DataOperationNotSupport", f"RuntimeType {status.bound_type(dataset)} not support DataLoad")
            return {"phase": "Failed"}
        if spec.get("policy") == "Cron":
            return {"phase": "Executing"}
        wanted, paths = _job(load), [target["path"] for target in spec.get("target", [])] or ["/"]
        job = self.loop.get(*identity(wanted)[1:]) or self.api.create(wanted)
        if job["metadata"]["ownerReferences"][0]["uid"] != load["metadata"]["uid"]:
            return {"phase": "Executing"}
        self._end_pods(job, "Failed" if "/missing" in paths else "Succeeded")
        for ended in job.get("status", {}).get("conditions", []):
            if ended["type"] == "Complete":
                states = {**dataset["status"]["cacheStates"], "cachedPercentage": "100.0%" if "/" in paths else "57.0%"}
                self.set_status(dataset, {**dataset["status"], "cacheStates": states})
            if ended["type"] in ("Complete", "Failed"):
                return {"phase": ended["type"], "conditions": [ended], "duration": "1s"}
        return {"phase": "Executing"}

    def _end_pods(self, job, phase):
        for pod in self.loop.list("Pod", job["metadata"]["namespace"]):
            owners = [owner["uid"] for owner in pod["metadata"].get("ownerReferences", [])]
            if job["metadata"]["uid"] in owners and pod["status"].get("phase") == "Running" and is_pod_ready(pod):
                self.patch(pod, {"status": {"phase": phase}}, "status")


def _job(load):
    """Fluid's Job tries four times, which would take over a minute."""
    release = f"{load['metadata']['name']}-loader"
    pod = {"restartPolicy": "Never", "containers": [{"name": "dataloader", "image": "registry.example.com/loader:1"}]}
    template = {"metadata": {"labels": {"release": release, "role": "dataload-pod"}}, "spec": pod}
    metadata = {"name": f"{release}-job", "namespace": load["metadata"]["namespace"]}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {**metadata, "ownerReferences": [owner_reference(load)]},
        "spec": {"backoffLimit": 0, "template": template},
    }
