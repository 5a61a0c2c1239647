"""The namespaces that a batch needs, and those that it must not take with it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from ..cluster.live import LiveWorld
from ..common.documents import Origin
from ..common.model import Ref
from ..common.world import Unreadable, World
from ..entry.task import Task
from ..kinds.core.apis import NAMESPACE
from ..kinds.registry import kind_for
from ..kinds.rules.names import DNS_LABEL
from .catalog import Catalog
from .intents import Intent


def missing_namespaces(
    task: Task, catalog: Catalog, intents: Sequence[Intent], others: Sequence[Intent] = ()
) -> list[Intent]:
    """Intents that create the namespaces which the batch writes into, and which neither it nor the cluster has.

    Where `others`, the inputs that the batch was chosen from, describe such a namespace, it is created that way.
    """
    described = {intent.ref.name: intent for intent in others if intent.api == NAMESPACE and not intent.absent}
    held = {intent.ref.name for intent in intents if intent.api == NAMESPACE}
    used = {intent.ref.namespace for intent in intents if intent.ref.namespace and not intent.absent}
    names = sorted(filter(DNS_LABEL.accepts, used - held))
    with LiveWorld(task.client) as world:
        return [described.get(name) or _creation(task, catalog, name) for name in unknown_namespaces(names, world)]


def unknown_namespaces(names: Sequence[str], world: LiveWorld) -> list[str]:
    """Those that the cluster provably lacks."""
    return [name for name, missing in zip(names, world.ask(lambda name: _is_missing(name, world), names)) if missing]


def without_namespaces(task: Task, intents: Sequence[Intent]) -> list[Intent]:
    kept = [intent for intent in intents if intent.absent and intent.api == NAMESPACE]
    for intent in kept:
        task.progress(f"{intent.ref} is kept, since it may hold more than these objects.")
    return [intent for intent in intents if not any(intent is other for other in kept)]


def _is_missing(name: str, world: World) -> bool:
    with suppress(Unreadable):  # A user who is confined to a namespace may not ask, and has no need to.
        return world.get(NAMESPACE, None, name) is None
    return False


def _creation(task: Task, catalog: Catalog, name: str) -> Intent:
    manifest = {"apiVersion": NAMESPACE.api_version, "kind": NAMESPACE.kind, "metadata": {"name": name}}
    served = catalog.discovery.served(NAMESPACE)
    return Intent(Ref.of(manifest), kind_for(NAMESPACE), served, task.params, Origin(), manifest=manifest)
