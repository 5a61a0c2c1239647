"""Which pods leave a Node, and what is lost with them."""

from __future__ import annotations

from collections.abc import Iterator

from ...common.model import Finding, Manifest, Ref
from ...common.text import counted, listed
from ...common.values import controller_of, dig
from ..base import Disruption, NodeChange
from .pods import is_finished


def is_evictable(pod: Manifest) -> bool:
    """A static pod would come straight back, and a finished one runs nothing."""
    return dig(pod, "metadata", "annotations", "kubernetes.io/config.mirror") is None and not is_finished(pod)


def is_daemon(pod: Manifest) -> bool:
    return bool(controller_of(pod).get("kind") == "DaemonSet")


def has_started(pod: Manifest) -> bool:
    return bool(dig(pod, "status", "phase") == "Running")


def lost_for_good(change: NodeChange) -> Iterator[Finding | Disruption]:
    """An error for each pod, unless the user has accepted its loss."""
    unmanaged = [pod for pod in change.evicted if not controller_of(pod)]
    with_data = [pod for pod in change.evicted if any("emptyDir" in item for item in pod["spec"].get("volumes", ()))]
    if not change.force:
        yield from (_in_use(pod, "has no controller to replace it", "move it, or set force") for pod in unmanaged)
    elif unmanaged:
        yield Disruption(f"evicts {listed(map(Ref.of, unmanaged))} for good", "no controller replaces such a pod")
    if not change.delete_emptydir_data:
        yield from (_in_use(pod, "would lose its emptyDir data", "set delete_emptydir_data") for pod in with_data)
    elif with_data:
        yield Disruption(f"deletes the emptyDir data of {listed(map(Ref.of, with_data))}", "it cannot be recovered")


def running_pods_lost(change: NodeChange) -> Iterator[Disruption]:
    if running := [Ref.of(pod) for pod in change.evicted if has_started(pod)]:
        effect = f"evicts {counted(len(running), 'running pod')} ({listed(running, 3)})"
        yield Disruption(effect, "work in progress there is lost")


def _in_use(pod: Manifest, problem: str, hint: str) -> Finding:
    return Finding("", f"{Ref.of(pod)} {problem}", hint, reason="InUse", object=f"Node {pod['spec']['nodeName']}")
