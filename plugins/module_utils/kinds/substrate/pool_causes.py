"""Why a pool is not ready. docs/stuck-pool.md explains each reason."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from ...common.model import ERROR, Cause, Manifest, Ref
from ...common.values import condition, controller_of, dig, is_terminating
from ...common.world import Unreadable, World
from ..core.apis import DEPLOYMENT, NAMESPACE, PRIORITY_CLASS
from ..core.pods import pod_causes
from . import pool_spec as spec
from .configs import config_problem
from .rules import check_pool
from .workers import autoscaler_of, updated_workers

#: Seconds in which a running controller gets to a change, also when it has many before it.
CONTROLLER_PATIENCE = 10
#: Seconds in which a status catches up with something that has just been put right.
STATUS_PATIENCE = 2

_CONTROLLER_HINT = "check that Agent Substrate's controller is installed and running; the CRDs alone run nothing"
_ENFORCE = "pod-security.kubernetes.io/enforce"


def unresolved_config(pool: Manifest, world: World) -> Cause | None:
    """From the classes generation on. A pool that loses its config keeps its workers, and looks ready."""
    status = dig(pool, "status", "sandboxClasses", 0)
    if status is None:
        return None
    resolved = condition({"status": status}, "Resolved")
    current = resolved.get("observedGeneration") in (None, pool["metadata"].get("generation"))
    in_use = spec.config_name(pool) in (None, dig(status, "configRef", "name")) and "pendingConfigRef" not in status
    if current and in_use and resolved.get("status") == "True":
        return None
    name = str(Ref.of(pool))
    if current and resolved.get("status") == "False":
        try:
            holds = config_problem(pool, world) is not None
        except Unreadable:
            holds = True
        hint = "create a SandboxConfig of the pool's class, and name it in sandbox_config or make it the default"
        message = resolved.get("message") or "the controller cannot resolve the pool's SandboxConfig"
        return Cause(resolved.get("reason", "Unresolved"), name, message, hint, 1, holds, STATUS_PATIENCE)
    message = "the controller has not confirmed the pool's SandboxConfig"
    return Cause("UpdateNotApplied", name, message, _CONTROLLER_HINT, patience=CONTROLLER_PATIENCE)


def without_deployment(pool: Manifest, world: World) -> list[Cause]:
    ref = Ref.of(pool)
    if invalid := _invalid(pool):
        return invalid
    other = world.get(DEPLOYMENT, ref.namespace, ref.name)
    if other and not is_terminating(other) and controller_of(other).get("kind") != ref.kind:
        message = "it has the pool's name and belongs to something else, so the controller cannot make the pool's"
        hint = "rename the pool, or delete that Deployment"
        return [Cause("DeploymentNotOwned", str(Ref.of(other)), message, hint, 1, True, STATUS_PATIENCE)]
    if "status" in pool:
        message = "the controller has not made its Deployment again"
        return [Cause("NoDeployment", str(ref), message, _CONTROLLER_HINT, patience=CONTROLLER_PATIENCE)]
    message = "nothing reconciles the pool: it has no status and no Deployment"
    return [Cause("NoController", str(ref), message, _CONTROLLER_HINT, patience=CONTROLLER_PATIENCE)]


def not_passed_on(pool: Manifest) -> list[Cause]:
    message = "the controller has not passed the pool's current spec on to its Deployment"
    hint = "check that Agent Substrate's controller is running; only its log says why it rejects an update"
    return _invalid(pool) or [Cause("UpdateNotApplied", str(Ref.of(pool)), message, hint, patience=CONTROLLER_PATIENCE)]


def unobserved(deployment: Manifest) -> Cause:
    message = "Kubernetes has not acted on its current spec"
    hint = "check kube-controller-manager"
    return Cause("DeploymentNotObserved", str(Ref.of(deployment)), message, hint, patience=3 * CONTROLLER_PATIENCE)


def of_rollout(pool: Manifest, deployment: Manifest, needed: int, world: World) -> list[Cause]:
    name = str(Ref.of(deployment))
    causes = [*_pods_refused(pool, deployment, world), *_unreachable_goal(pool, needed, world)]
    if deployment["spec"].get("paused"):
        causes.append(Cause("RolloutPaused", name, "its rollout is paused", "run kubectl rollout resume", 1, True))
    try:
        causes += pod_causes(updated_workers(pool, deployment, world), world)
    except Unreadable as error:
        message = f"why workers are not ready cannot be told: this user has {error}"
        hint = f"ask for the rights to list and watch {error.api.resource}"
        causes.append(Cause("PodsUnreadable", str(Ref.of(pool)), message, hint, patience=float("inf")))
    progress = condition(deployment, "Progressing")
    if not causes and progress.get("reason") == "ProgressDeadlineExceeded":
        hint = "look at the log and the readiness probe of a new worker"
        causes.append(Cause(progress["reason"], name, "its rollout has stopped making progress", hint))
    return causes


def draining(pods: Iterable[Manifest]) -> Iterator[Cause]:
    hint = "a worker may take its grace period, an hour, to end; if it stays for longer, check its node"
    for pod in pods:
        if is_terminating(pod):
            yield Cause("WorkerTerminating", str(Ref.of(pod)), "it is shutting down", hint, patience=float("inf"))


def _invalid(pool: Manifest) -> list[Cause]:
    """The controller tells nobody when Kubernetes refuses the Deployment, so we work out why it does."""
    return [
        Cause("InvalidSpec", str(Ref.of(pool)), f"{item.path}: {item.message}", item.hint, permanent=True)
        for item in check_pool(pool)
        if item.severity == ERROR
    ]


def _unreachable_goal(pool: Manifest, needed: int, world: World) -> Iterator[Cause]:
    if needed > spec.replicas(pool):
        fixed = False
        with suppress(Unreadable):
            fixed = autoscaler_of(pool, world) is None
        message = f"min_ready is {needed}, and the pool wants only {spec.replicas(pool)}"
        yield Cause("TooFewReplicas", str(Ref.of(pool)), message, "raise replicas or lower min_ready", 1, fixed)


def _pods_refused(pool: Manifest, deployment: Manifest, world: World) -> Iterator[Cause]:
    """The condition outlasts its cause until the next retry, so a cause is permanent only while it still holds."""
    failure = condition(deployment, "ReplicaFailure")
    if failure.get("status") != "True":
        return
    name, namespace = str(Ref.of(deployment)), pool["metadata"]["namespace"]
    message = re.sub(r'^pods ".*?" is forbidden: ', "", failure.get("message", ""))
    if match := re.search(r"no PriorityClass with name (\S+) was found", message):
        holds = match[1] == dig(pool, "spec", "template", "priorityClassName")
        with suppress(Unreadable):
            holds = holds and world.get(PRIORITY_CLASS, None, match[1]) is None
        hint = "create it, or change priority_class_name"
        yield Cause("PriorityClassNotFound", name, f'there is no PriorityClass "{match[1]}"', hint, permanent=holds)
    elif match := re.search(r'violates PodSecurity "(\w+)', message):
        level = match[1]
        with suppress(Unreadable):
            level = dig(world.get(NAMESPACE, None, namespace), "metadata", "labels", _ENFORCE)
        message = f'Pod Security level "{match[1]}" refuses workers, which need privileges'
        hint = f"label namespace {namespace} with {_ENFORCE}=privileged"
        # With no label, either the cluster's default applies or the label has only just been removed.
        yield Cause("PodSecurity", name, message, hint, 1, level != "privileged", 0 if level else CONTROLLER_PATIENCE)
    elif "quota" in message:
        hint = "raise the ResourceQuota, or set resources and replicas that fit it"
        yield Cause("QuotaExceeded", name, message, hint, patience=STATUS_PATIENCE)
    else:
        hint = "change the pool, or the policy that refuses its pods"
        yield Cause(failure.get("reason", "FailedCreate"), name, message, hint, patience=STATUS_PATIENCE)
