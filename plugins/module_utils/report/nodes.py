"""What each Node is equipped for."""

from __future__ import annotations

from collections import Counter

from ..common.model import Goal, Manifest, Ref
from ..common.quantity import parse_quantity
from ..common.values import dig
from ..common.world import World
from ..kinds.core.apis import NODE
from ..kinds.registry import kind_for
from ..kinds.rules.resources import GPU
from ..kinds.substrate.pool_spec import CLASS_KEY, GVISOR, KVM, MICROVM
from ..nodes.labels import PREFIX
from .fleet import CAPABILITIES, DECLARED, NODES, PROVEN, NodeStatus, ObjectStatus

NODE_KIND = kind_for(NODE)


def node_status(obj: Manifest, world: World, placed: Counter[str]) -> NodeStatus:
    """`placed` counts the workers on each node."""
    ref = Ref.of(obj)
    labels, resources = dig(obj, "metadata", "labels", default={}), dig(obj, "status", "allocatable", default={})
    gpus = int(parse_quantity(resources.get(GPU)) or 0) or labels.get(f"{PREFIX}gpu.count")
    declared = {
        "gvisor": labels.get(CLASS_KEY) == GVISOR,
        "microvm": labels.get(CLASS_KEY) == MICROVM,
        "kvm": parse_quantity(resources.get(KVM)),
        "gpu": gpus,
    }
    capabilities = {
        name: PROVEN if labels.get(PREFIX + name) == "true" else DECLARED
        for name in CAPABILITIES
        if labels.get(PREFIX + name) == "true" or declared.get(name)
    }
    product = labels.get(f"{PREFIX}gpu.product") or labels.get(f"{GPU}.product")
    return NodeStatus(
        ObjectStatus(NODES.name, ref, NODE_KIND.judge(obj, world, Goal())),
        capabilities,
        gpus=" x ".join(map(str, filter(None, (gpus, product)))) if gpus else "",
        cordoned=bool(dig(obj, "spec", "unschedulable")),
        workers=placed[ref.name],
    )
