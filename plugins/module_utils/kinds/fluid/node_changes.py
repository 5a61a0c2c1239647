"""What a change to Nodes costs a cache."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ...common.model import WARNING, Finding, Manifest, Ref
from ...common.text import counted, listed
from ...common.values import dig, pick
from ...common.world import World
from ..base import Disruption, NodeChange
from ..core.apis import POD
from ..core.eviction import has_started
from ..core.pods import is_ready
from .engines import CACHE, MASTER, WORKER, Engine

_CACHE_NAME, _CACHE_COMPONENT = "cacheruntime.fluid.io/name", "cacheruntime.fluid.io/component-name"


def guard_nodes(change: NodeChange, engine: Engine, world: World) -> Iterator[Finding | Disruption]:
    """The pods' labels say all, so the right to read Runtimes is not needed."""
    evicted = [(part, pod) for pod in change.evicted if has_started(pod) and (part := _part_of(pod, engine))]
    samples = dict(evicted)
    for (runtime, role), count in Counter(part for part, _ in evicted).items():
        if role == WORKER:
            yield Disruption(f"evicts {counted(count, 'cache worker')} of {runtime}", "what they have cached is lost")
        elif role != MASTER:
            effect = f"evicts {counted(count, f'{role} pod')} of {runtime}"
            yield Disruption(effect, "pods on the same node lose their mount of its Dataset")
        elif (staying := _ready_peers(samples[runtime, role], change, world)) > count:
            yield Disruption(f"evicts {counted(count, 'master')} of {runtime}", f"its other {staying} must take over")
        else:
            masters = "the only master" if (count, staying) == (1, 0) else f"{count} of the {count + staying} masters"
            yield Disruption(f"evicts {masters} of {runtime}", "the cache serves no data until they are replaced")
    if displaced := sorted({part[0] for pod in change.displaced if (part := _part_of(pod, engine))}):
        message = f"pods of {listed(displaced)} stay, but could not start there again"
        yield Finding("", message, "check that another node fits them", WARNING)


def _part_of(pod: Manifest, engine: Engine) -> tuple[Ref, str] | None:
    """The Runtime and the role, for a pod of this engine."""
    labels = dig(pod, "metadata", "labels", default={})
    if engine is CACHE:
        name, component = labels.get(_CACHE_NAME), labels.get(_CACHE_COMPONENT)
        prefix = name
    else:
        name, component = labels.get("release"), labels.get("role")
        prefix = engine.infix.lstrip("-") or engine.name
    role = next((role for role in engine.roles if component == f"{prefix}-{role}"), None)
    return (Ref(engine.kind, pod["metadata"]["namespace"], name), role) if name and role else None


def _ready_peers(pod: Manifest, change: NodeChange, world: World) -> int:
    labels = pick(pod["metadata"]["labels"], "release", "role", _CACHE_COMPONENT)
    evicted = set(map(Ref.of, change.evicted))
    peers = world.list(POD, pod["metadata"]["namespace"], labels)
    return sum(is_ready(peer) and Ref.of(peer) not in evicted for peer in peers)
