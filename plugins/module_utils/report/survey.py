"""Reads a whole fleet from a World."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..common.model import Goal, Manifest, Ref
from ..common.quantity import parse_quantity
from ..common.text import counted, listed
from ..common.values import dig
from ..common.world import Unreadable, World
from ..kinds.base import Kind
from ..kinds.core.apis import NODE
from ..kinds.fluid.engines import bound_engine
from ..kinds.fluid.kinds import DATASET_KIND, RUNTIME_KINDS
from ..kinds.nvidia.domain import CLIQUE_KIND, DOMAIN_KIND
from ..kinds.nvidia.members import cliques_of, daemons_of, members_of
from ..kinds.registry import kind_for
from ..kinds.rules.resources import GPU
from ..kinds.substrate import pool, pool_spec
from ..kinds.substrate.workers import workers
from ..nodes.labels import PREFIX
from .fleet import CAPABILITIES, DECLARED, PROVEN, Node, Row


class System(NamedTuple):
    title: str
    #: The section of each kind.
    kinds: dict[Kind, str]


SYSTEMS = {
    "substrate": System("Agent Substrate", {pool.KIND: "pools"}),
    "fluid": System("Fluid", {**dict.fromkeys(RUNTIME_KINDS.values(), "runtimes"), DATASET_KIND: "datasets"}),
    "nvidia": System("NVIDIA's DRA driver", {DOMAIN_KIND: "compute_domains", CLIQUE_KIND: "cliques"}),
    "nodes": System("Kubernetes", {kind_for(NODE): "nodes"}),
}


def detail(section: str, obj: Manifest, world: World) -> str:
    """The few words that tell an object from its neighbours."""
    describe = {
        "pools": _pool,
        "runtimes": _cache,
        "datasets": _dataset,
        "compute_domains": _domain,
        "cliques": _clique,
    }
    return ", ".join(describe[section](obj, world)) if section in describe else ""


def _pool(obj: Manifest, world: World) -> Iterator[str]:
    yield pool_spec.sandbox_class(obj)
    if gpus := parse_quantity(dig(obj, "spec", "template", "resources", "limits", GPU)):
        yield f"{counted(int(gpus), 'GPU')} each"
    yield pool_spec.image(obj).partition("@")[0].rpartition("/")[2]


def _cache(obj: Manifest, world: World) -> Iterator[str]:
    cached, capacity = (dig(obj, "status", "cacheStates", key, default="") for key in ("cached", "cacheCapacity"))
    if cached[:1].isdigit():  # Engines that do not measure it write "" or N/A.
        yield f"{cached} of {capacity} cached" if capacity[:1].isdigit() else f"{cached} cached"
    else:
        tiers = dig(obj, "spec", "tieredstore", "levels", default=())
        yield from (f"{tier['quota']} {tier.get('mediumtype', 'cache')} each" for tier in tiers if tier.get("quota"))


def _dataset(obj: Manifest, world: World) -> Iterator[str]:
    # Only the scheme: the rest of a mount point may hold a credential.
    points = (dig(mount, "mountPoint", default="").partition("://") for mount in dig(obj, "spec", "mounts", default=()))
    yield from dict.fromkeys(scheme for scheme, separator, _ in points if separator)
    if engine := bound_engine(obj):
        yield f"served by {engine.kind}"


def _domain(obj: Manifest, world: World) -> Iterator[str]:
    members = members_of(obj, world)
    ready = sum(member.ready for member in members)
    yield f"{ready} of {counted(len(members), 'node')} Ready" if members else "no node has joined"


def _clique(obj: Manifest, world: World) -> Iterator[str]:
    if daemons := daemons_of(obj):
        yield f"on {listed(sorted(daemon.node for daemon in daemons), 3)}"


def cliques_of_domain(domain: Manifest, world: World) -> Sequence[Manifest]:
    """A report on the domain's namespace has them too, although they are in the driver's."""
    with suppress(Unreadable):
        return cliques_of(domain["metadata"]["uid"], world)
    return ()


def clique_alias(clique: Ref, domains: Mapping[str, Ref]) -> Ref:
    """A clique's name is two UUIDs and a number. `domains` are by UID."""
    uid, _, clique_id = clique.name.partition(".")
    fabric, dot, number = clique_id.partition(".")
    _, namespace, domain = domains.get(uid, clique._replace(name=uid[:8]))
    return Ref(clique.kind, namespace, f"{domain} ({fabric[:8]}{dot}{number})")


def worker_nodes(obj: Manifest, world: World) -> list[str]:
    with suppress(Unreadable):
        return [name for pod in workers(obj, world) if (name := dig(pod, "spec", "nodeName"))]
    return []


def node_of(obj: Manifest, world: World, placed: Counter[str]) -> Node:
    """`placed` counts the workers on each node."""
    ref = Ref.of(obj)
    labels, resources = dig(obj, "metadata", "labels", default={}), dig(obj, "status", "allocatable", default={})
    gpus = int(parse_quantity(resources.get(GPU)) or 0) or labels.get(f"{PREFIX}gpu.count")
    declared = {
        "gvisor": labels.get(pool_spec.CLASS_KEY) == pool_spec.GVISOR,
        "microvm": labels.get(pool_spec.CLASS_KEY) == pool_spec.MICROVM,
        "kvm": parse_quantity(resources.get(pool_spec.KVM)),
        "gpu": gpus,
    }
    capabilities = {
        name: PROVEN if labels.get(PREFIX + name) == "true" else DECLARED
        for name in CAPABILITIES
        if labels.get(PREFIX + name) == "true" or declared.get(name)
    }
    product = labels.get(f"{PREFIX}gpu.product") or labels.get(f"{GPU}.product")
    return Node(
        Row("nodes", ref, kind_for(NODE).judge(obj, world, Goal())),
        capabilities,
        gpus=" x ".join(map(str, filter(None, (gpus, product)))) if gpus else "",
        cordoned=bool(dig(obj, "spec", "unschedulable")),
        workers=placed[ref.name],
    )
