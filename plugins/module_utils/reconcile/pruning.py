"""Named sets: objects carry the name of the set that applied them, so that those it no longer holds can be found."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ..cluster.client import FIELD_MANAGER
from ..cluster.live import LiveWorld
from ..common.documents import Origin
from ..common.errors import Failure
from ..common.manifests import merge
from ..common.model import Manifest, Ref
from ..common.schema import Served
from ..common.text import listed
from ..common.values import dig
from ..common.world import Unreadable, World
from ..entry.task import Task
from ..kinds.core.apis import CRD, NAMESPACE
from ..kinds.registry import KINDS, kind_for
from ..kinds.rules.names import LABEL_VALUE
from .catalog import Catalog
from .intents import Intent

#: Stored in clusters: never change it.
SET_LABEL = "warmpool/set"
#: Deleting one of these deletes all that is in it, whoever put it there.
_NEVER_PRUNED = (NAMESPACE, CRD)
_LABEL_FIELDS = ("fieldsV1", "f:metadata", "f:labels")


def join_set(task: Task, intents: Sequence[Intent]) -> list[Intent]:
    name = task.params["set"]
    if not (name and LABEL_VALUE.accepts(name)):
        raise Failure("Invalid", f'The set\'s name "{name}" must be a label value: up to 63 letters, digits and -_.')
    return [_labelled(intent, {SET_LABEL: name}) for intent in intents]


def _labelled(intent: Intent, labels: dict[str, str]) -> Intent:
    if intent.manifest:
        return replace(intent, manifest=merge(intent.manifest, {"metadata": {"labels": labels}}))
    return replace(intent, params={**intent.params, "labels": {**(intent.params.get("labels") or {}), **labels}})


def strays(task: Task, catalog: Catalog, intents: Sequence[Intent]) -> list[Intent]:
    """Intents that delete the set's other members: those of any kind in the batch or known to the collection."""
    if not intents:
        raise Failure("Invalid", "Pruning to an empty set would delete all of it. To mean that, use state: absent.")
    kinds = {served.api.resource: served for kind in KINDS if (served := catalog.find_kind(kind))}
    kinds.update((intent.served.api.resource, intent.served) for intent in intents)
    searched = [served for served in kinds.values() if served.api not in _NEVER_PRUNED]
    namespaces = sorted({task.namespace, *filter(None, (intent.ref.namespace for intent in intents))})
    labels = {SET_LABEL: task.params["set"]}
    with LiveWorld(task.client, whole=True) as world:
        found = world.ask(lambda served: _members(world, served, labels, namespaces), searched)
    if blind := [served.api.resource for served, (_, whole) in zip(searched, found) if not whole]:
        task.warn(f"Pruning may miss objects: this user cannot list {listed(blind)} across the cluster.")
    held = {(intent.served.api.group, intent.ref) for intent in intents}
    params = {**task.params, "state": "absent"}
    return [
        Intent(Ref.of(obj), kind_for(served.api), served, params, Origin())
        for served, (members, _) in zip(searched, found)
        for obj in members
        if (served.api.group, Ref.of(obj)) not in held and _was_applied(obj)
    ]


def _members(
    world: World, served: Served, labels: dict[str, str], namespaces: Sequence[str]
) -> tuple[list[Manifest], bool]:
    """The members that the user may see, and whether those are all."""
    with suppress(Unreadable):
        return [*world.list(served.api, None, labels)], True
    members: list[Manifest] = []
    for namespace in namespaces if served.api.namespaced else ():
        with suppress(Unreadable):
            members += world.list(served.api, namespace, labels)
    return members, False


def _was_applied(obj: Manifest) -> bool:
    """Controllers copy labels to what they make, and people copy manifests. Only a label that we set counts."""
    return any(
        entry.get("manager") == FIELD_MANAGER and f"f:{SET_LABEL}" in dig(entry, *_LABEL_FIELDS, default=())
        for entry in obj["metadata"].get("managedFields", ())
    )
