"""A pool is ready when its Deployment reflects its current spec and has finished rolling out.

The pool's own counters prove nothing: they read 2 of 2 before a change is noticed, in the middle of a rollout,
and for good after an update that the controller could not pass on.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from ...common.model import Goal, Manifest, Readiness
from ...common.text import counted, listed
from ...common.values import differences, dig, is_terminating
from ...common.world import Unreadable, World
from ..core.pods import is_ready
from . import pool_causes as causes
from . import pool_spec as spec
from .workers import owned_deployment, pods_named, updated_workers, workers

#: Seconds for which a worker that has just restarted must stay up. Without a probe, "ready" only means started.
RESTART_HOLD = 10


def judge(pool: Manifest, world: World, goal: Goal) -> Readiness:
    desired = spec.replicas(pool)
    if unresolved := causes.unresolved_config(pool, world):
        return Readiness.not_ready("its SandboxConfig is not resolved", 0, desired, [unresolved])
    deployment = owned_deployment(pool, world)
    if deployment is None or is_terminating(deployment):
        return Readiness.not_ready("it has no Deployment", 0, desired, causes.without_deployment(pool, world))
    if stale := list(_not_passed_on(pool, deployment)):
        message = f"its Deployment does not have the pool's {listed(stale)}"
        return Readiness.not_ready(message, 0, desired, causes.not_passed_on(pool))
    if dig(deployment, "status", "observedGeneration") != deployment["metadata"]["generation"]:
        return Readiness.not_ready("the rollout has not started", 0, desired, [causes.unobserved(deployment)])
    return _judge_rollout(pool, deployment, world, goal)


def _not_passed_on(pool: Manifest, deployment: Manifest) -> Iterator[str]:
    """The options whose fields the Deployment does not reflect."""
    name, pod = spec.sandbox_class(pool), deployment["spec"]["template"]["spec"]
    if dig(pool, "spec", "replicas") not in (None, deployment["spec"].get("replicas")):
        yield "replicas"
    wanted = spec.essence(spec.worker_pod(pool), name)
    yield from dict.fromkeys(path[0] for path in differences(wanted, spec.essence(pod, name)))
    if name in (spec.GVISOR, spec.MICROVM) and _uses_kvm(pod) != _uses_kvm(spec.worker_pod(pool), name):
        yield "sandbox_class"
    yield from (f"pod_{key}" for key in ("labels", "annotations") if not _has_marks(pool, deployment, key))


def _uses_kvm(pod: Manifest, name: str = "") -> bool:
    mounts = any(dig(volume, "hostPath", "path") == "/dev/kvm" for volume in pod.get("volumes", ()))
    asks = any(dig(container, "resources", "limits", spec.KVM) for container in pod["containers"])
    return name == spec.MICROVM or mounts or asks


def _has_marks(pool: Manifest, deployment: Manifest, key: str) -> bool:
    """Others may add labels and annotations, as `kubectl rollout restart` does. Only the controller's can be stale."""
    wanted = dig(pool, "spec", "template", key, default={})
    found = dig(deployment, "spec", "template", "metadata", key, default={})
    applied = (
        name.removeprefix("f:")
        for entry in deployment["metadata"].get("managedFields", ())
        for name in dig(entry, "fieldsV1", "f:spec", "f:template", "f:metadata", f"f:{key}", default=())
    )
    stale = [name for name in applied if name in found and name not in wanted and "ate.dev/" not in name]
    return wanted.items() <= found.items() and not stale


def _judge_rollout(pool: Manifest, deployment: Manifest, world: World, goal: Goal) -> Readiness:
    desired = spec.replicas(pool)
    total, updated, available = (
        dig(deployment, "status", key, default=0) for key in ("replicas", "updatedReplicas", "availableReplicas")
    )
    old = total - updated
    ready = max(0, available - old)  # The old workers may be the available ones.
    seen: list[Manifest] = []
    with suppress(Unreadable):  # The pods have the last word, since the Deployment's counters trail them.
        seen = updated_workers(pool, deployment, world) if old else workers(pool, world)
        ready = min(available, updated, sum(map(is_ready, seen)))
    needed = goal.needed(desired)
    finished = goal.min_ready is not None or total == updated == desired
    message = f"{ready} of {counted(desired, 'worker')} {'is' if desired == 1 else 'are'} up to date and ready"
    if ready < needed or not finished:
        leaving = max(old, total - desired)
        message += f"; {leaving} still to go" if leaving > 0 else ""
        return Readiness.not_ready(message, ready, desired, causes.of_rollout(pool, deployment, needed, world))
    if goal.options.get("drained"):
        metadata = pool["metadata"]
        if draining := list(causes.draining(pods_named(metadata["namespace"], metadata["name"], world))):
            return Readiness.not_ready(f"{message}; removed ones are shutting down", ready, desired, draining)
    steady = sum(is_ready(pod) and not _just_restarted(pod, world) for pod in seen)
    return Readiness.proven(message, ready, desired, hold=RESTART_HOLD if seen and steady < needed else 0)


def _just_restarted(pod: Manifest, world: World) -> bool:
    for container in dig(pod, "status", "containerStatuses", default=()):
        started = dig(container, "state", "running", "startedAt")
        if container.get("restartCount") and started:
            age = world.now() - datetime.fromisoformat(started.replace("Z", "+00:00")).timestamp()
            if age < RESTART_HOLD:
                return True
    return False
