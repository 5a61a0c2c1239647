"""The nodes, with the room that running pods leave on them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ..common.model import Manifest
from ..common.values import dig, is_terminating
from ..kinds.core.pods import is_finished
from ..kinds.substrate.pool_spec import POOL_LABEL
from .amounts import Amounts, add, amounts_of, footprint

#: A pool's namespace and name.
PoolKey = tuple[str, str]


class PlacedPod(NamedTuple):
    """All that is kept of a pod."""

    node: str
    takes: Amounts
    pool: PoolKey | None
    leaving: bool


@dataclass
class Host:
    node: Manifest
    free: Amounts
    workers: dict[PoolKey, list[PlacedPod]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return str(self.node["metadata"]["name"])


def placed_pod(pod: Manifest) -> PlacedPod | None:
    """None for a pod that holds no room. One that is terminating still does."""
    if not dig(pod, "spec", "nodeName") or is_finished(pod):
        return None
    name = dig(pod, "metadata", "labels", POOL_LABEL)
    pool = (pod["metadata"]["namespace"], name) if name else None
    return PlacedPod(pod["spec"]["nodeName"], footprint(pod), pool, is_terminating(pod))


def hosts_of(nodes: Iterable[Manifest], pods: Iterable[PlacedPod | None]) -> list[Host]:
    hosts = {node["metadata"]["name"]: Host(node, amounts_of(dig(node, "status", "allocatable"))) for node in nodes}
    for placed in pods:
        if placed and (host := hosts.get(placed.node)):
            add(host.free, placed.takes, -1)
            if placed.pool:
                host.workers.setdefault(placed.pool, []).append(placed)
    return list(hosts.values())
