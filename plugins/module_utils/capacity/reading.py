"""Reads what the calculation needs from a cluster."""

from __future__ import annotations

from collections.abc import Sequence

from ..cluster.client import Client
from ..common.model import Api, Manifest
from ..common.values import pick
from ..kinds.core.apis import NODE, POD
from ..nodes.access import list_if_allowed
from .fit import Demand
from .fleet import PlacedPod, placed_pod

_LIMIT_RANGE = Api("", "v1", "LimitRange", "limitranges")
_HOLDING_ROOM = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"


def read_fleet(client: Client) -> tuple[list[Manifest], list[PlacedPod]]:
    """All nodes, and the pods that hold room on them."""
    nodes = client.list(NODE, trim=_trim_node).items
    pods = client.list(POD, fields=_HOLDING_ROOM, trim=lambda pod: {"placed": placed_pod(pod)}).items
    return nodes, [pod["placed"] for pod in pods if pod["placed"]]


def with_limit_ranges(client: Client, demands: Sequence[Demand]) -> tuple[list[Demand], list[str]]:
    """The demands with their namespaces' LimitRanges, and the namespaces in which the user may not list those."""
    namespaces = sorted({demand.key[0] for demand in demands})
    ranges = dict(zip(namespaces, client.each(lambda name: list_if_allowed(client, _LIMIT_RANGE, name), namespaces)))
    completed = [demand._replace(limit_ranges=ranges[demand.key[0]] or ()) for demand in demands]
    return completed, [name for name in namespaces if ranges[name] is None]


def _trim_node(node: Manifest) -> Manifest:
    status = pick(node.get("status", {}), "allocatable")
    return {"metadata": pick(node["metadata"], "name", "labels"), "spec": node["spec"], "status": status}
