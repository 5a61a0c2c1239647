"""A Node as an inventory sees it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ..common.model import LAST_APPLIED, Manifest
from ..common.values import condition, dig
from ..kinds.substrate.pool_spec import CLASS_KEY
from .labels import CAPABILITIES, CPU_MODEL, PREFIX
from .ownership import MARK_PREFIX

#: The groups that are named after a label's value.
_BY_VALUE = {CPU_MODEL: "cpu", f"{PREFIX}gpu.product": "gpu", f"{PREFIX}gpu.clique": "clique", CLASS_KEY: "class"}
_FLAGS = {PREFIX + name for name in (*CAPABILITIES, "gpu")}
_BOOKKEEPING = (MARK_PREFIX, LAST_APPLIED)
#: A kubelet may report any text as an address, and ansible_host ends up on ssh's command line.
_ADDRESS = re.compile(r"[A-Za-z0-9:][A-Za-z0-9_.:-]*")


def describe(node: Manifest) -> Manifest:
    annotations = dig(node, "metadata", "annotations", default={})
    return {
        "name": node["metadata"]["name"],
        "labels": dig(node, "metadata", "labels", default={}),
        "annotations": {key: value for key, value in annotations.items() if not key.startswith(_BOOKKEEPING)},
        "taints": dig(node, "spec", "taints", default=[]),
        "ready": condition(node, "Ready").get("status") == "True",
        "cordoned": dig(node, "spec", "unschedulable", default=False),
        "addresses": dig(node, "status", "addresses", default=[]),
        "allocatable": dig(node, "status", "allocatable", default={}),
        "info": dig(node, "status", "nodeInfo", default={}),
    }


def groups_of(described: Manifest) -> list[str]:
    return ["warmpool_" + re.sub("[^a-z0-9]+", "_", name.lower()) for name in _groups(described)]


def address_of(described: Manifest, types: Sequence[str]) -> str | None:
    found = (entry["address"] for kind in types for entry in described["addresses"] if entry["type"] == kind)
    return next(filter(_ADDRESS.fullmatch, found), None)


def _groups(described: Manifest) -> Iterator[str]:
    yield "nodes"
    for key, value in described["labels"].items():
        if value == "true" and (key in _FLAGS or key.startswith(f"{PREFIX}runtime.")):
            yield key[len(PREFIX) :]
        elif value and key in _BY_VALUE:
            yield f"{_BY_VALUE[key]} {value}"
    if described["cordoned"]:
        yield "cordoned"
    if not described["ready"]:
        yield "not ready"
