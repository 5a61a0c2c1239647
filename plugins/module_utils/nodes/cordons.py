"""Cordons that remember who asked for them. One is lifted when its last owner gives it up."""

from __future__ import annotations

from ..cluster.client import FIELD_MANAGER
from ..common.model import Manifest
from ..common.values import dig
from ..kinds.core.placement import CORDON_MARK, cordon_marks
from .claims import DEFAULT_OWNER


def is_cordoned(node: Manifest) -> bool:
    return bool(dig(node, "spec", "unschedulable"))


def cordon_owners(node: Manifest) -> list[str]:
    """Marks outlive an uncordon by hand. The server's record of writers tells if a later cordon is ours too."""
    writers = {
        entry.get("manager")
        for entry in node["metadata"].get("managedFields", ())
        if dig(entry, "fieldsV1", "f:spec", "f:unschedulable") is not None
    }
    return _marked_owners(node) if is_cordoned(node) and writers <= {FIELD_MANAGER} else []


def cordon_patch(node: Manifest, owner: str) -> Manifest:
    if not is_cordoned(node):
        return _patch(node, {**dict.fromkeys(_marked_owners(node)), owner: "true"}, {"unschedulable": True})
    owners = cordon_owners(node)
    return _patch(node, {owner: "true"}, {}) if owners and owner not in owners else {}


def uncordon_patch(node: Manifest, owner: str) -> Manifest:
    if owner not in _marked_owners(node):
        return {}
    return _patch(node, {owner: None}, {"unschedulable": None} if cordon_owners(node) == [owner] else {})


def _marked_owners(node: Manifest) -> list[str]:
    return [key.partition(".")[2] or DEFAULT_OWNER for key in cordon_marks(node)]


def _patch(node: Manifest, marks: dict[str, str | None], spec: Manifest) -> Manifest:
    annotations = {CORDON_MARK + f".{owner}" * (owner != DEFAULT_OWNER): mark for owner, mark in marks.items()}
    return {
        "metadata": {"resourceVersion": node["metadata"]["resourceVersion"], "annotations": annotations},
        "spec": spec,
    }
