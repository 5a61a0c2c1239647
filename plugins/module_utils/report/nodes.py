"""A Node's line in the report."""

from __future__ import annotations

from collections import Counter

from ..common.model import Goal, Manifest, Ref
from ..common.values import dig
from ..common.world import World
from ..kinds.core.apis import NODE
from ..kinds.registry import kind_for
from ..nodes.capabilities import capabilities, gpus
from .fleet import NODES, NodeStatus, ObjectStatus

NODE_KIND = kind_for(NODE)


def node_status(obj: Manifest, world: World, placed: Counter[str]) -> NodeStatus:
    """`placed` counts the workers on each node."""
    ref = Ref.of(obj)
    return NodeStatus(
        ObjectStatus(NODES.name, ref, NODE_KIND.judge(obj, world, Goal())),
        capabilities(obj),
        gpus(obj),
        cordoned=bool(dig(obj, "spec", "unschedulable")),
        workers=placed[ref.name],
    )
