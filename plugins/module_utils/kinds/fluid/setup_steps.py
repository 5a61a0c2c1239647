"""How far Fluid has come in setting up a Runtime: it installs the engine, starts it part by part, and binds."""

from __future__ import annotations

from collections.abc import Sequence

from ...common.model import Manifest
from ...common.text import listed
from ...common.values import dig
from .components import Component
from .engines import CACHE, MASTER, WORKER, Engine, bound_engine


def is_taken_up(runtime: Manifest) -> bool:
    """Whether the engine's controller has written to the Runtime."""
    finalizers = runtime["metadata"].get("finalizers", ())
    return bool(runtime.get("status")) or any(name.endswith("-controller-finalizer") for name in finalizers)


def was_bound(runtime: Manifest, dataset: Manifest) -> bool:
    """Whether the setup has ended. The Dataset may have left the phase Bound since."""
    phase = dig(dataset, "status", "phase")
    return bool(runtime.get("status") and bound_engine(dataset)) and phase not in (None, "", "NotBound")


def is_installed(runtime: Manifest, engine: Engine, dataset: Manifest) -> bool:
    """Whether Fluid has created all workloads, which it does only once. Cache creates them one after another."""
    has_phase = any(dig(runtime, "status", f"{role}Phase") for role in engine.roles)
    return was_bound(runtime, dataset) or (engine is not CACHE and has_phase)


def current_step(runtime: Manifest, unready: Sequence[Component]) -> str:
    """The step that Fluid is at with a Runtime that has not been bound yet."""
    if not is_taken_up(runtime):
        return "Fluid has not begun to set it up"
    waiting = {part.role: part for part in unready if not part.missing}
    if MASTER in waiting:
        return f"Fluid waits for the master: {waiting[MASTER]}"
    if any(part.missing for part in unready):
        return "Fluid is installing the engine"
    if WORKER in waiting and waiting[WORKER].behind == "replicas":  # Workers are installed with 0 replicas.
        return "Fluid is mounting the storage, and starts the workers after that"
    if waiting:
        return f"Fluid is starting the engine: {listed(waiting.values())}"
    return "the pods are ready, and Fluid checks the engine before it binds the Dataset"
