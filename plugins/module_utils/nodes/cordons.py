"""Cordons that remember who set them, and which pods a drain moves."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from ..cluster.client import FIELD_MANAGER
from ..common.model import Finding, Manifest, Ref
from ..common.values import controller_of, dig, is_terminating
from ..kinds.core.pods import is_finished

#: Stored on nodes: never change it.
CORDON_MARK = "warmpool/cordoned"


def is_cordoned(node: Manifest) -> bool:
    return bool(dig(node, "spec", "unschedulable"))


def is_our_cordon(node: Manifest) -> bool:
    """The mark outlives an uncordon by hand. The server's record of writers tells if a later cordon is ours too."""
    writers = {
        entry.get("manager")
        for entry in node["metadata"].get("managedFields", ())
        if dig(entry, "fieldsV1", "f:spec", "f:unschedulable") is not None
    }
    return is_cordoned(node) and _is_marked(node) and writers <= {FIELD_MANAGER}


def cordon_patch(node: Manifest) -> Manifest:
    return {} if is_cordoned(node) else _patch(node, "true", {"unschedulable": True})


def uncordon_patch(node: Manifest) -> Manifest:
    return _patch(node, None, {"unschedulable": None} if is_our_cordon(node) else {}) if _is_marked(node) else {}


def must_leave(pod: Manifest) -> bool:
    """A DaemonSet's pod and a static one would come straight back, and a finished one runs nothing."""
    static = dig(pod, "metadata", "annotations", "kubernetes.io/config.mirror") is not None
    return not (static or is_finished(pod) or controller_of(pod).get("kind") == "DaemonSet")


def losses(pod: Manifest, force: bool, delete_emptydir_data: bool) -> Iterator[Finding]:
    """What evicting the pod would lose for good, unless the user has allowed it."""
    if is_terminating(pod):
        return
    loss = partial(Finding, "", reason="InUse", object=f"Node {pod['spec']['nodeName']}")
    if not force and not controller_of(pod):
        yield loss(f"{Ref.of(pod)} has no controller to replace it", "move it, or set force")
    if not delete_emptydir_data and any("emptyDir" in volume for volume in pod["spec"].get("volumes", ())):
        yield loss(f"{Ref.of(pod)} would lose its emptyDir data", "set delete_emptydir_data")


def _is_marked(node: Manifest) -> bool:
    return dig(node, "metadata", "annotations", CORDON_MARK) is not None


def _patch(node: Manifest, mark: str | None, spec: Manifest) -> Manifest:
    metadata = {"resourceVersion": node["metadata"]["resourceVersion"], "annotations": {CORDON_MARK: mark}}
    return {"metadata": metadata, "spec": spec}
