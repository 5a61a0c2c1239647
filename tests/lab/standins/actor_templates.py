"""Substrate's controller for ActorTemplates. No actor runs: a ready worker that fits stands for its boot."""

from . import workers
from .loop import StandIn, is_deleted, is_pod_ready, now, with_condition

_HOLDS = {
    "In": lambda value, values: value in values,
    "NotIn": lambda value, values: value not in values,
    "Exists": lambda value, values: value is not None,
    "DoesNotExist": lambda value, values: value is None,
}


class ActorTemplates(StandIn):
    kinds = (("v1", "Pod"),)
    groups = ("ate.dev",)

    def keys(self, obj):
        return [(each["metadata"]["name"], each["metadata"]["namespace"]) for each in self.loop.list("ActorTemplate")]

    def reconcile(self, name, namespace):
        """As upstream, it reports no stall, and Ready is for good."""
        template = self.loop.get("ActorTemplate", name, namespace)
        if not template or is_deleted(template) or self.has_fault(template, "paused"):
            return
        status, uid = template.get("status", {}), template["metadata"]["uid"]
        phase = status.get("phase")
        if not phase:
            self.set_status(template, {"phase": "ResumeGoldenActor", "goldenActorID": uid})
        elif phase == "ResumeGoldenActor" and self._boots(template):
            self.set_status(template, {**status, "phase": "WaitGoldenActor", "takeGoldenSnapshotAt": now()})
        elif phase == "WaitGoldenActor":
            conditions = with_condition([], "Ready", True, reason="Ready", message="Simulated.")
            self.set_status(template, {**status, "phase": "Ready", "goldenSnapshot": uid, "conditions": conditions})

    def _boots(self, template):
        spec = template["spec"]
        if self.has_fault(template, "crash-loop"):
            return False
        return any(
            pod["metadata"].get("labels", {}).get(workers.POOL_LABEL) == pool["metadata"]["name"] and is_pod_ready(pod)
            for pool in self.loop.list("WorkerPool")
            if pool["spec"].get("sandboxClass") == spec.get("sandboxClass")
            and _selects(spec.get("workerSelector", {}), pool["metadata"].get("labels", {}))
            for pod in self.loop.list("Pod", pool["metadata"]["namespace"])
        )


def _selects(selector, labels):
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        each["operator"] in _HOLDS and _HOLDS[each["operator"]](labels.get(each["key"]), each.get("values", ()))
        for each in selector.get("matchExpressions", ())
    )
