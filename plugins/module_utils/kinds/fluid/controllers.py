"""Which of Fluid's controllers reconciles an object, and what it has created for it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from ...common.model import Manifest, Ref
from ...common.values import dig
from ...common.world import Unreadable, World
from ..base import ControllerPods
from ..core.apis import POD
from .components import components
from .engines import Engine, claim_of, engine_of

#: It reconciles DataLoads too.
DATASET_CONTROLLER = ControllerPods("Fluid's Dataset controller", {"control-plane": "dataset-controller"})


def engine_controller(engine: Engine) -> ControllerPods:
    return ControllerPods(f"Fluid's {engine.kind} controller", {"control-plane": engine.controller}, startup=40)


def owned_by(runtime: Manifest, world: World) -> Iterator[Manifest]:
    """The Runtime's workloads, their pods, and the claim."""
    ref = Ref.of(runtime)
    for workload in filter(None, (part.workload for part in components(runtime, engine_of(runtime), world))):
        yield workload
        if labels := dig(workload, "spec", "selector", "matchLabels"):
            with suppress(Unreadable):
                yield from world.list(POD, ref.namespace, labels)
    if claim := claim_of(ref, world):
        yield claim
