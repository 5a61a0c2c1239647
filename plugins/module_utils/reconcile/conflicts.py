"""Compares the objects of one batch with each other, by asking their kinds. A server sees only one at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..common.batch import Batch, BatchItem, Reference
from ..common.model import WARNING, Finding, Manifest, Ref
from ..common.text import did_you_mean
from ..kinds.registry import known_kind

#: A guess costs time in the number of names, for each name that is missing.
_MOST_NAMES_TO_GUESS_FROM = 200

ItemFindings = Iterator[tuple[BatchItem, Finding]]


def find_conflicts(items: Sequence[BatchItem], stored: Sequence[Manifest] = ()) -> ItemFindings:
    """What each kind's `conflicts` finds, not yet located. An object that comes twice is checked once."""
    batch, seen = Batch(items, stored), set()
    for item in items:
        kind = known_kind(item.group, item.ref.kind)
        if kind and (kind, item.ref) not in seen:
            seen.add((kind, item.ref))
            yield from ((item, finding) for finding in kind.conflicts(item, batch))


def find_duplicates(items: Sequence[BatchItem]) -> ItemFindings:
    batch = Batch(())
    for item in items:
        if first := batch.rival(item, item.group, item.ref):
            message = f"this is a duplicate of the {item.ref.kind} {first.place}"
            yield item, Finding("metadata.name", message, "keep one of the two, or rename one")


def find_missing(items: Sequence[BatchItem], stored: Sequence[Manifest] | None = None) -> ItemFindings:
    """A warning for each reference to an object that is missing. `stored` is None if no cluster was asked."""
    batch, asked = Batch(items, stored or ()), stored is not None
    for item in items:
        kind, namespace = known_kind(item.group, item.ref.kind), item.ref.namespace
        for reference in kind.references(item.manifest) if kind else ():
            names = batch.names(reference.api, namespace)
            expected = asked or names or not reference.preinstalled
            if expected and batch.manifest(reference.api, namespace, reference.name) is None:
                yield item, _missing(reference, namespace, names, asked)


def _missing(reference: Reference, namespace: str | None, names: Sequence[str], asked: bool) -> Finding:
    target = Ref(reference.api.kind, namespace if reference.api.namespaced else None, reference.name)
    guess = did_you_mean(target.name, names) if len(names) <= _MOST_NAMES_TO_GUESS_FROM else ""
    where = "in neither the input nor the cluster" if asked else "not in the input"
    hint = guess or ("add it" if asked else "add it, unless the cluster has it already")
    return Finding(reference.path, f"{target} is {where}, and {reference.consequence}", hint, WARNING)
