"""Ends the pods of the module `probe`. Nothing has run, so they report only if the image has the tag `simulated`."""

from .loop import StandIn, is_deleted, now


class ProbePods(StandIn):
    kinds = (("v1", "Pod"),)

    def keys(self, pod):
        metadata = pod["metadata"]
        return [(metadata["name"], metadata["namespace"])] if "warmpool/probe" in metadata.get("labels", {}) else []

    def reconcile(self, name, namespace):
        pod = self.loop.get("Pod", name, namespace)
        if not pod or is_deleted(pod) or pod["status"].get("phase") != "Running" or self.has_fault(pod, "paused"):
            return
        is_simulated = pod["spec"]["containers"][0]["image"].endswith(":simulated")
        report = {"message": _report(pod["spec"])} if is_simulated else {}
        ended = {"terminated": {"exitCode": 0, "reason": "Completed", "finishedAt": now(), **report}}
        statuses = [{**each, "ready": False, "state": ended} for each in pod["status"]["containerStatuses"]]
        self.set_status(pod, {**pod["status"], "phase": "Succeeded", "containerStatuses": statuses})


def _report(spec):
    gpus = int(spec["containers"][0]["resources"]["limits"].get("nvidia.com/gpu", 0))
    lines = {
        "file": "simulated.txt",
        "bytes": 9,
        "type": "simulated",
        "kernel": "simulated-gvisor" if "gvisor" in spec.get("runtimeClassName", "") else "simulated",
        "devices": " ".join(f"/dev/nvidia{number}" for number in range(gpus)),
        "models": "simulated",
        "end": "true",
    }
    return "".join(f"{key}={value}\n" for key, value in lines.items())
