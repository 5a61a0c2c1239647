"""Why pods are not ready, for every kind that runs some."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress

from ...common.model import Cause, Manifest, Ref
from ...common.text import counted
from ...common.values import condition, dig, is_terminating
from ...common.world import Unreadable, World
from .apis import EVENT

#: The scheduler often fails a pod once before room is made for it, as in a rollout.
SCHEDULING_PATIENCE = 2
#: Mounts and sandboxes are retried, and often succeed at the second try.
STARTUP_PATIENCE = 15

_PULL_HINT = "check the image's name and tag, and that the node may pull from its registry"
_IMAGE_NEVER_COMES = {
    "InvalidImageName": "give an image reference such as registry.example.com/name:tag",
    "ErrImageNeverPull": "load the image onto the node, or let the pod pull it",
}
_SCHEDULING_HINT = "add a node that fits, or change the selector, tolerations or resources"


def is_ready(pod: Manifest) -> bool:
    return not is_terminating(pod) and condition(pod, "Ready").get("status") == "True"


def is_finished(pod: Manifest) -> bool:
    return dig(pod, "status", "phase") in ("Succeeded", "Failed")


def pod_causes(pods: Iterable[Manifest], world: World) -> Iterator[Cause]:
    """A cause for each pod that is stuck. One that is merely starting, or on its way out, has none."""
    stuck = sorted((pod for pod in pods if not is_terminating(pod) and not is_ready(pod)), key=_restarts, reverse=True)
    # Crash loops all report the restarts of the worst, which comes first, so that they fold into one cause.
    restarts = _restarts(stuck[0]) if stuck else 0
    for pod in stuck:
        cause = _unscheduled(pod) or _ended(pod) or _container_cause(pod, restarts) or _startup_cause(pod, world)
        if cause:
            yield cause


def warnings_about(obj: Manifest, world: World) -> list[Manifest]:
    """The Warning Events about `obj`, oldest first."""
    metadata = obj["metadata"]
    fields = {"type": "Warning", "involvedObject.uid": metadata["uid"]}
    events = world.list(EVENT, metadata.get("namespace"), fields=fields)
    return sorted(events, key=lambda event: event.get("lastTimestamp") or event.get("eventTime") or "")


def _unscheduled(pod: Manifest) -> Cause | None:
    scheduled = condition(pod, "PodScheduled")
    if scheduled.get("status") != "False":
        return None
    # The scheduler's second sentence, about preemption, repeats the first.
    message = scheduled.get("message", "no node fits").partition(" preemption:")[0]
    message = message.partition(" no new claims to deallocate")[0].rstrip(".,")
    reason = scheduled.get("reason", "Unschedulable")
    return Cause(reason, str(Ref.of(pod)), message, _SCHEDULING_HINT, patience=SCHEDULING_PATIENCE)


def _ended(pod: Manifest) -> Cause | None:
    status = pod.get("status", {})
    if status.get("phase") != "Failed" or "reason" not in status:
        return None
    message = status.get("message", "the node ended the pod")
    return Cause(status["reason"], str(Ref.of(pod)), message, "check the node's conditions and free resources")


def _containers(pod: Manifest) -> tuple[Manifest, ...]:
    status = pod.get("status", {})
    return (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ()))


def _restarts(pod: Manifest) -> int:
    return max((int(container.get("restartCount", 0)) for container in _containers(pod)), default=0)


def _container_cause(pod: Manifest, restarts: int) -> Cause | None:
    name = str(Ref.of(pod))
    for container in _containers(pod):
        if container.get("ready"):
            continue
        waiting = dig(container, "state", "waiting", default={})
        reason = waiting.get("reason", "")
        image = _image(pod, container)
        if reason in ("ErrImagePull", "ImagePullBackOff"):
            return Cause("ImagePullBackOff", name, f"cannot pull image {image}{_pull_detail(waiting)}", _PULL_HINT)
        if reason in _IMAGE_NEVER_COMES:
            return Cause(reason, name, f"cannot use image {image}", _IMAGE_NEVER_COMES[reason], permanent=True)
        if reason == "CrashLoopBackOff" or container.get("restartCount"):
            return _crash(name, container, restarts)
        if reason.endswith("Error"):
            return Cause(reason, name, waiting.get("message", reason), "fix what the container needs in order to start")
    return None


def _image(pod: Manifest, container: Manifest) -> str:
    specs = (*pod["spec"].get("initContainers", ()), *pod["spec"].get("containers", ()))
    images = {spec["name"]: spec.get("image") for spec in specs}
    return str(images.get(container.get("name")) or container.get("image", ""))


def _pull_detail(waiting: Manifest) -> str:
    """The registry's answer, which is the last clause of the kubelet's message."""
    message = waiting.get("message", "")
    return f" ({message.rpartition(': ')[2]})" if ": " in message else ""


def _crash(name: str, container: Manifest, restarts: int) -> Cause:
    last = dig(container, "state", "terminated") or dig(container, "lastState", "terminated", default={})
    reason = last.get("reason", "unknown")
    code = f", exit code {last['exitCode']}" if "exitCode" in last else ""
    history = f"{counted(restarts, 'restart')}; last reason {reason}{code}"
    message = f"container {container.get('name')} keeps ending ({history})"
    hint = "raise its memory limit" if reason == "OOMKilled" else "its log says why: kubectl logs --previous"
    return Cause("CrashLoopBackOff", name, message, hint)


def _startup_cause(pod: Manifest, world: World) -> Cause | None:
    """A failed mount, sandbox or probe shows in Events alone."""
    if dig(pod, "spec", "nodeName"):
        with suppress(Unreadable):
            for event in reversed(warnings_about(pod, world)):
                if event.get("reason") != "FailedScheduling":
                    hint = "fix this on the node or in the pod's spec; the kubelet tries again"
                    message = event.get("message", "")
                    return Cause(event.get("reason", ""), str(Ref.of(pod)), message, hint, patience=STARTUP_PATIENCE)
    return None
