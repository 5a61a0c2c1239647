"""Rules for the few of Kubernetes' own kinds that appear beside ours in a batch or a wait."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from ...common.model import MASK, Api, Cause, Finding, Goal, Manifest, Readiness, Ref
from ...common.text import listed
from ...common.values import condition, dig, pick
from ...common.world import Unreadable, World
from ..base import Kind
from . import apis as builtin
from .pods import is_ready, pod_causes


class Prerequisite(Kind):
    """Something that other objects refer to, and that is therefore written before them."""

    rank = 20


class Secret(Prerequisite):
    def mask(self, manifest: Manifest) -> Manifest:
        hidden = {
            key: dict.fromkeys(values, MASK) if isinstance(values, dict) else MASK
            for key, values in pick(manifest, "data", "stringData").items()
        }
        return super().mask({**manifest, **hidden})


class Namespace(Kind):
    rank = 10
    judged = True

    def judge(self, obj: Manifest, world: World, goal: Goal) -> Readiness:
        return Readiness.proven("it is active")


class Conditional(Kind):
    """Ready when one condition is true."""

    judged = True

    def __init__(self, api: Api, wanted: str) -> None:
        super().__init__(api)
        self._wanted = wanted

    def judge(self, obj: Manifest, world: World, goal: Goal) -> Readiness:
        found = condition(obj, self._wanted)
        if found.get("status") == "True":
            return Readiness.proven(f"it is {self._wanted}", 1, 1)
        cause = Cause(found.get("reason", f"Not{self._wanted}"), str(Ref.of(obj)), found.get("message", "no report"))
        return Readiness.not_ready(f"it is not {self._wanted}", 0, 1, [cause] if found else [])


class Definition(Conditional):
    rank = 0

    def guard(self, before: Manifest | None, after: Manifest | None, world: World) -> Iterator[Finding]:
        """Deleting a CRD deletes all its objects, and for a pool its workers."""
        if before and not after:
            spec = before["spec"]
            version = next(item["name"] for item in spec["versions"] if item["storage"])
            names = spec["names"]
            api = Api(spec["group"], version, names["kind"], names["plural"], spec["scope"] == "Namespaced")
            if objects := world.list(api):
                message = f"deleting it would delete {listed(map(Ref.of, objects))}"
                yield Finding("", message, "delete those first if you mean to", reason="InUse")


class Pod(Kind):
    judged = True

    def judge(self, obj: Manifest, world: World, goal: Goal) -> Readiness:
        if is_ready(obj):
            return Readiness.proven("it is Ready", 1, 1)
        return Readiness.not_ready("it is not Ready", 0, 1, pod_causes([obj], world))


class Workload(Kind):
    """Ready when its controller has seen its spec, and all pods are updated and available."""

    judged = True

    def __init__(self, api: Api, desired: tuple[str, str], total: str, updated: str, available: str) -> None:
        super().__init__(api)
        self._desired = desired
        self._counters = (total, updated, available)

    def judge(self, obj: Manifest, world: World, goal: Goal) -> Readiness:
        desired = dig(obj, *self._desired, default=0)
        total, updated, available = (dig(obj, "status", key, default=0) for key in self._counters)
        if dig(obj, "status", "observedGeneration") != obj["metadata"]["generation"]:
            return Readiness.not_ready("its controller has not seen the current spec", 0, desired)
        if dig(obj, "spec", "updateStrategy", "type") == "OnDelete":
            updated = total
        ready = max(0, available - (total - updated))  # Old pods may be the available ones.
        message = f"{ready} of {desired} updated pods are available"
        if ready >= goal.needed(desired) and (goal.min_ready is not None or total == desired):
            return Readiness.proven(message, ready, desired)
        return Readiness.not_ready(message, ready, desired, _causes(obj, world))


def _causes(workload: Manifest, world: World) -> Iterator[Cause]:
    refusal = condition(workload, "ReplicaFailure")
    if refusal.get("status") == "True":
        yield Cause(refusal["reason"], str(Ref.of(workload)), refusal["message"])
    if labels := dig(workload, "spec", "selector", "matchLabels"):
        with suppress(Unreadable):
            yield from pod_causes(world.list(builtin.POD, workload["metadata"]["namespace"], labels), world)


_REPLICAS = (("spec", "replicas"), "replicas", "updatedReplicas", "availableReplicas")
_DAEMONS = (("status", "desiredNumberScheduled"), "currentNumberScheduled", "updatedNumberScheduled", "numberAvailable")

KINDS = (
    Definition(builtin.CRD, "Established"),
    Namespace(builtin.NAMESPACE),
    Secret(builtin.SECRET),
    Prerequisite(builtin.PRIORITY_CLASS),
    Prerequisite(Api("", "v1", "ConfigMap", "configmaps")),
    Prerequisite(Api("", "v1", "ServiceAccount", "serviceaccounts")),
    Prerequisite(Api("", "v1", "ResourceQuota", "resourcequotas")),
    Prerequisite(Api("node.k8s.io", "v1", "RuntimeClass", "runtimeclasses", namespaced=False)),
    Prerequisite(Api("rbac.authorization.k8s.io", "v1", "Role", "roles")),
    Prerequisite(Api("rbac.authorization.k8s.io", "v1", "ClusterRole", "clusterroles", namespaced=False)),
    Conditional(builtin.NODE, "Ready"),
    Pod(builtin.POD),
    Workload(builtin.DEPLOYMENT, *_REPLICAS),
    Workload(builtin.STATEFUL_SET, *_REPLICAS),
    Workload(builtin.DAEMON_SET, *_DAEMONS),
)
