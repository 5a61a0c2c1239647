"""The kind WorkerPool."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any

from ...common.batch import Batch, BatchItem, Reference
from ...common.model import WARNING, Api, ArgSpec, Cause, Finding, Goal, Manifest, Readiness, Ref
from ...common.quantity import parse_quantity
from ...common.values import dig, pick
from ...common.world import Unreadable, World
from ..base import ControllerPods, Disruption, FieldHint, Kind, NodeChange, Summary
from ..core.autoscaler import check_min_ready, scaling_conflicts
from . import generations, node_changes, pool_advice, pool_causes, pool_readiness, relations, rules
from . import pool_spec as spec
from .apis import ALPHA, INSTALL_HINT, WORKER_POOL
from .disruption import workers_lost
from .summary import POOLS, pool_summary
from .workers import autoscaler_of, departed_pools, made_for

#: With the value "initial", a manifest's replicas count only for a new pool, as the option initial_replicas does.
REPLICAS_ANNOTATION = "warmpool/replicas"
_LEAVE_REPLICAS = f"use initial_replicas, or give a manifest the annotation {REPLICAS_ANNOTATION}: initial"
GOAL_OPTIONS: ArgSpec = {"drained": {"type": "bool"}}


class WorkerPool(Kind):
    judged = True
    counts_replicas = True
    goal_options = GOAL_OPTIONS
    install_hint = INSTALL_HINT
    section = POOLS
    rolls_back = True
    conversion_hint = "the filter convert_workerpool does that"

    def check(self, manifest: Manifest) -> Iterable[Finding]:
        return rules.check_pool(manifest)

    def checked_rules(self, manifest: Manifest) -> tuple[str, ...]:
        return rules.GPU_RULES if spec.has_ateom_image(manifest) else ()

    def field_hint(self, path: str, siblings: Collection[str]) -> FieldHint | None:
        return generations.pool_field_hint(path, siblings)

    def references(self, manifest: Manifest) -> Iterable[Reference]:
        return relations.pool_references(manifest)

    def conflicts(self, item: BatchItem, batch: Batch) -> Iterator[Finding]:
        yield from relations.pool_conflicts(item, batch)
        if item.options or not _has_initial_replicas(item.manifest):
            yield from scaling_conflicts(item, batch, _LEAVE_REPLICAS)

    def check_goal(self, manifest: Manifest, goal: Goal, world: World) -> Iterable[Finding]:
        return check_min_ready(manifest, goal, world)

    def adapt(self, manifest: Manifest, stored: Manifest | None) -> Manifest:
        """A stored pool keeps its replicas if the manifest leaves them to an autoscaler."""
        initial = _has_initial_replicas(manifest)
        if stored and isinstance(manifest.get("spec"), dict) and (initial or "replicas" not in manifest["spec"]):
            return {**manifest, "spec": {**manifest["spec"], **pick(stored["spec"], "replicas")}}
        return manifest

    def comparable(self, manifest: Manifest) -> Manifest:
        template = dig(manifest, "spec", "template")
        if not isinstance(template, dict):
            return manifest
        if isinstance(template.get("resources"), dict):
            template = {**template, "resources": spec.map_quantities(template["resources"], _amount)}
        fields = {key: value for key, value in template.items() if value not in ("", [], {})}
        rest = {key: value for key, value in manifest["spec"].items() if key != "template"}
        return {**manifest, "spec": {**rest, "template": fields} if fields else rest}

    def frozen(self, before: Manifest, after: Manifest, world: World) -> Iterator[Finding]:
        old, new = spec.sandbox_class(before), spec.sandbox_class(after)
        if spec.lists_classes(before) and old != new:
            yield Finding("spec.sandboxClasses[0].name", f"the sandbox class cannot change from {old} to {new}")

    def guard(self, before: Manifest | None, after: Manifest | None, world: World) -> Iterator[Finding]:
        if before and after and spec.replicas(before) != spec.replicas(after):
            with suppress(Unreadable):
                if autoscaler := autoscaler_of(before, world):
                    message = f"{Ref.of(autoscaler)} owns this field and will change it again"
                    yield Finding("spec.replicas", message, _LEAVE_REPLICAS, WARNING, "Autoscaled")

    def disruption(self, before: Manifest, after: Manifest | None, world: World) -> Disruption:
        return workers_lost(before, after, world)

    def guard_nodes(self, change: NodeChange, world: World) -> Iterable[Finding | Disruption]:
        return node_changes.guard_nodes(change, world)

    def advise(self, obj: Manifest, world: World) -> Iterable[Finding]:
        return pool_advice.advise(obj, world)

    def judge(self, obj: Manifest, world: World, goal: Goal) -> Readiness:
        return pool_readiness.judge(obj, world, goal)

    def summary(self, obj: Manifest, world: World) -> Summary:
        return pool_summary(obj, world)

    def owned(self, obj: Manifest, world: World) -> Iterable[Manifest]:
        return made_for(obj, world)

    def controller(self, obj: Manifest) -> ControllerPods:
        return pool_causes.CONTROLLER

    def remains(self, ref: Ref, obj: Manifest | None, world: World) -> Iterable[Cause]:
        return pool_causes.left_behind(ref, world) if obj is None else ()

    def departed(self, api: Api, namespace: str | None, world: World) -> Iterable[Ref]:
        return departed_pools(api, namespace, world)


def _has_initial_replicas(manifest: Manifest) -> bool:
    return bool(dig(manifest, "metadata", "annotations", REPLICAS_ANNOTATION) == "initial")


def _amount(value: Any) -> Any:
    amount = parse_quantity(value)
    return value if amount is None else amount


KIND = WorkerPool(WORKER_POOL, ALPHA)
