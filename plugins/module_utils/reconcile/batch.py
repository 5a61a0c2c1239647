"""From a task's manifests and option lists to the intents of one batch."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from ..common.documents import Origin
from ..common.errors import Failure
from ..common.manifests import merge, portable
from ..common.model import Finding, Manifest, Ref
from ..common.text import did_you_mean, listed
from ..common.values import dig
from ..entry.task import Task
from ..kinds.registry import is_our_kind, kind_for
from .catalog import Catalog, NotInstalled
from .intents import Intent, is_crd, listed_options, manifests_of, option_intent


class Unserved(NamedTuple):
    """An object that is to be present, of a kind that the cluster does not serve."""

    ref: Ref
    origin: Origin
    failure: NotInstalled


class ApplyInputs(NamedTuple):
    catalog: Catalog
    intents: list[Intent]
    #: About entries that give no intent, and objects that are given twice.
    findings: list[Finding]
    unserved: list[Unserved]


def read_inputs(task: Task) -> ApplyInputs:
    """An object that is to be absent is left out if the cluster lacks its kind: it is absent."""
    params, manifests = task.params, manifests_of(task.params)
    crds = [manifest for manifest, _ in manifests if is_crd(manifest)] if params.get("state") != "absent" else []
    catalog = Catalog(task.client, crds, (params.get("pending_crds") or ()) if task.check_mode else ())
    entries = [_from_manifest(task, catalog, *pair) for pair in manifests] + list(_from_option_lists(task, catalog))
    if catalog.assumed:
        missing = listed(sorted(catalog.assumed))
        task.warn(f"The cluster has no CRD {missing}. A real run fails until the playbook warmpool.k8s.crds has run.")
    intents = [entry for entry in entries if isinstance(entry, Intent)]
    if params.get("exact"):
        intents = [replace(intent, exact=is_our_kind(intent.api)) for intent in intents]
    findings = [*(entry for entry in entries if isinstance(entry, Finding)), *_duplicates(intents)]
    return ApplyInputs(catalog, intents, findings, [entry for entry in entries if isinstance(entry, Unserved)])


def selected(refs: Sequence[Ref], patterns: Sequence[str]) -> set[Ref]:
    """Those whose namespace/name matches a pattern. An object with no namespace goes by its name."""
    names = {ref: f"{ref.namespace}/{ref.name}" if ref.namespace else ref.name for ref in refs}
    chosen: set[Ref] = set()
    for pattern in patterns:
        matching = {ref for ref, name in names.items() if fnmatchcase(name, pattern)}
        if not matching:
            hint = did_you_mean(pattern, names.values()) or f"the objects are {listed(sorted(set(names.values())))}."
            raise Failure("Invalid", f'The pattern "{pattern}" of the option only matches no namespace/name; {hint}')
        chosen |= matching
    return chosen


def _from_option_lists(task: Task, catalog: Catalog) -> Iterator[Intent | Finding | Unserved]:
    for recipe, entry, origin in listed_options(task.params):
        if isinstance(entry, Finding):
            yield entry
            continue
        kind = recipe.kind(entry)
        if served := catalog.find_kind(kind):
            yield option_intent(recipe, entry, task.namespace, served, origin)
        elif entry["state"] == "present":
            namespace = (entry.get("namespace") or task.namespace) if recipe.namespaced else None
            failure = catalog.not_installed(kind.api.group, kind.api.kind)
            yield Unserved(Ref(kind.api.kind, namespace, entry["name"]), origin, failure)


def _from_manifest(
    task: Task, catalog: Catalog, manifest: Manifest, origin: Origin
) -> Intent | Finding | Unserved | None:
    for path in (("apiVersion",), ("kind",), ("metadata", "name")):
        if problem := _not_text(dig(manifest, *path), ".".join(path)):
            return origin.locate(problem, Ref.of(manifest))
    group, _, version = manifest["apiVersion"].rpartition("/")
    served = catalog.find(group, manifest["kind"], [version])
    if served is None:
        if task.params.get("state") == "absent" and not catalog.other_versions(group, manifest["kind"]):
            return None
        ref = Ref.of(manifest)
        failure = catalog.not_installed(group, ref.kind, version)
        return Unserved(ref._replace(namespace=ref.namespace or task.namespace), origin, failure)
    manifest = portable(merge(None, manifest))
    given = manifest["metadata"].pop("namespace", None)
    if served.api.namespaced:
        manifest["metadata"]["namespace"] = given or task.namespace
        if problem := _not_text(given or task.namespace, "metadata.namespace"):
            return origin.locate(problem, Ref.of(manifest))
    return Intent(Ref.of(manifest), kind_for(served.api), served, task.params, origin, manifest=manifest)


def _not_text(value: Any, path: str) -> Finding | None:
    if value in (None, ""):
        return Finding(path, "is required")
    return None if isinstance(value, str) else Finding(path, "must be text", "put the value in quotes")


def _duplicates(intents: Sequence[Intent]) -> Iterator[Finding]:
    seen: set[tuple[str, Ref]] = set()
    for intent in intents:
        key = (intent.api.group, intent.ref)
        if key in seen:
            yield intent.locate(Finding("metadata.name", "the batch holds this object twice", "keep one of them"))
        seen.add(key)
