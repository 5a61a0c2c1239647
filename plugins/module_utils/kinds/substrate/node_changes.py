"""What a change to Nodes costs the pools: workers that are evicted, and places where none can start again."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress

from ...common.model import WARNING, Finding, Manifest, Ref
from ...common.text import counted, listed
from ...common.values import dig, is_terminating
from ...common.world import Unreadable, World
from ..base import Disruption, NodeChange
from ..core.apis import NODE
from ..core.eviction import has_started
from . import pool_spec as spec
from .apis import ALPHA, WORKER_POOL
from .disruption import CRASH
from .scheduling import is_open_to


def pool_of(pod: Manifest) -> Ref | None:
    name = dig(pod, "metadata", "labels", spec.POOL_LABEL)
    return Ref(WORKER_POOL.kind, pod["metadata"]["namespace"], name) if name else None


def all_pools(world: World) -> list[Manifest]:
    served = world.served(WORKER_POOL.group, WORKER_POOL.kind, (WORKER_POOL.version, ALPHA))
    return [pool for pool in world.list(served.api) if not is_terminating(pool)] if served else []


def guard_nodes(change: NodeChange, world: World) -> Iterator[Finding | Disruption]:
    if evicted := [pod for pod in change.evicted if pool_of(pod) and has_started(pod)]:
        pools = listed(f"{pool.namespace}/{pool.name}" for pool in _pools_of(evicted))
        yield Disruption(f"evicts {counted(len(evicted), 'worker')} of {pools}", CRASH, replaced=len(evicted))
    stranded: list[Ref] = []
    with suppress(Unreadable):
        stranded = list(_stranded_pools(change, world)) if change.before != change.after else []
    if stranded:
        consequence = "no new worker can start until a node has the labels and taints that the pool asks for"
        yield Disruption(f"leaves {listed(stranded)} without a node", consequence)
    if displaced := [pool for pool in _pools_of(change.displaced) if pool not in stranded]:
        message = f"workers of {listed(displaced)} stay, but could not start there again"
        yield Finding("", message, "check with capacity_info that they fit elsewhere", WARNING)


def _pools_of(pods: Iterable[Manifest]) -> list[Ref]:
    return sorted({pool for pod in pods if (pool := pool_of(pod))})


def _stranded_pools(change: NodeChange, world: World) -> Iterator[Ref]:
    for pool in all_pools(world):
        pod = spec.worker_pod(pool)
        if is_open_to(pod, change.before) and not (is_open_to(pod, change.after) or is_open_to(pod, world.list(NODE))):
            yield Ref.of(pool)
