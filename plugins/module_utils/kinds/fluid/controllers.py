"""Which of Fluid's controllers reconciles an object, and what it has created for it."""

from __future__ import annotations

from collections.abc import Iterator

from ...common.model import Manifest, Ref
from ...common.world import World
from ..base import ControllerPods
from .components import components, pods_behind
from .engines import Engine, claim_of, engine_of

_FINALIZERS = ("-controller-finalizer",)
#: It reconciles DataLoads too.
DATASET_CONTROLLER = ControllerPods(
    "Fluid's Dataset controller", {"control-plane": "dataset-controller"}, finalizers=_FINALIZERS
)


def engine_controller(engine: Engine) -> ControllerPods:
    labels = {"control-plane": engine.controller}
    return ControllerPods(
        f"Fluid's {engine.kind} controller", labels, finalizers=_FINALIZERS, started_by=DATASET_CONTROLLER
    )


def owned_by(runtime: Manifest, world: World) -> Iterator[Manifest]:
    """The Runtime's workloads, their pods, and the claim."""
    ref = Ref.of(runtime)
    for workload in filter(None, (part.workload for part in components(runtime, engine_of(runtime), world))):
        yield workload
        yield from pods_behind(workload, world)
    if claim := claim_of(ref, world):
        yield claim
