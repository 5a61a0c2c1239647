"""What the user asks for, object by object: from module options, or from manifests."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Callable

from ..common.documents import Origin, unpack
from ..common.errors import Failure
from ..common.manifests import merge, portable
from ..common.model import ArgSpec, Finding, Manifest, Params, Ref
from ..common.options import NAMESPACE, OBJECT, parse_options
from ..common.schema import Served
from ..common.values import as_text, clone, differences, dig
from ..kinds.base import Kind, Recipe
from ..kinds.core.apis import CRD
from ..kinds.registry import RECIPES, kind_for
from .catalog import Catalog
from .targets import goal_of

#: Options of a batch that each of its objects follows, unless the object sets its own.
_INHERITED = ("namespace", "state", "on_immutable", "allow_disruption", "min_ready")


@dataclass(frozen=True)
class Intent:
    """With a recipe, the options that are given set their fields. Without one, `manifest` is applied."""

    ref: Ref
    kind: Kind
    served: Served
    params: Params
    origin: Origin
    recipe: Recipe | None = None
    manifest: Manifest | None = None

    @property
    def absent(self) -> bool:
        return self.params.get("state") == "absent"

    def locate(self, finding: Finding) -> Finding:
        option = self.recipe.required_fields.get(finding.path) if self.recipe else None
        hinted = replace(finding, hint=f"set the option {option}") if option and not finding.hint else finding
        return self.origin.locate(hinted, self.ref)

    def draft(self, stored: Manifest | None) -> tuple[Manifest, list[Finding]]:
        """The object as the user wants it, given what is stored."""
        if self.recipe is None:
            return self.manifest or {}, []
        metadata = {"name": self.ref.name, **({"namespace": self.ref.namespace} if self.ref.namespace else {})}
        blank = {"apiVersion": self.served.api.api_version, "kind": self.ref.kind, "metadata": metadata, "spec": {}}
        marks = {
            key: {name: as_text(value) for name, value in self.params[key].items()}
            for key in ("labels", "annotations")
            if self.params.get(key)
        }
        raw = {"spec": self.params["spec"]} if self.params.get("spec") else {}
        draft = clone(merge(stored or blank, {"metadata": marks, **raw}))
        findings = list(self.recipe.edit(draft, self.params, self.served))
        if raw:
            clashes = differences(self.kind.comparable(draft), self.kind.comparable(merge(draft, raw)))
            hint = "give it in one place only"
            findings += [Finding(".".join(path), "is set both by an option and in spec", hint) for path in clashes]
        return draft, findings


def object_options(recipe: Recipe) -> ArgSpec:
    """All that describes one object of a recipe; a single-object module adds the wait options."""
    on_immutable = {"type": "str", "choices": list(recipe.on_immutable), "default": "fail"}
    return {**OBJECT, **(NAMESPACE if recipe.namespaced else {}), "on_immutable": on_immutable, **recipe.options}


def option_intent(recipe: Recipe, params: Params, namespace: str, served: Served, origin: Origin) -> Intent:
    kind = recipe.kind(params)
    goal_of(kind, params)  # Refuses a bad min_ready before anything is written.
    ref = Ref(kind.api.kind, (params.get("namespace") or namespace) if recipe.namespaced else None, params["name"])
    return Intent(ref, kind, served, params, origin, recipe)


def listed_options(params: Params) -> Iterator[tuple[Recipe, Params | Finding, Origin]]:
    """Each entry of the option lists: parsed, or else what is wrong with it."""
    for key, recipe in RECIPES.items():
        spec = object_options(recipe)
        shared = {name: params[name] for name in _INHERITED if name in spec and params.get(name) is not None}
        if shared.get("on_immutable") not in recipe.on_immutable:
            shared.pop("on_immutable", None)
        for index, entry in enumerate(params.get(key) or ()):
            # A batch that removes must not be made to create by one of its entries.
            forced = {"state": "absent"} if params.get("state") == "absent" else {}
            try:
                yield recipe, parse_options(spec, {**shared, **entry, **forced}, "Its options are"), Origin(index)
            except Failure as failure:
                problems = "; ".join(line.strip() for line in failure.msg.splitlines()[1:])
                name = f"{key}[{index}]" + (f" ({entry['name']})" if entry.get("name") else "")
                yield recipe, Finding("", problems, object=name, index=index), Origin(index)


def previews(
    params: Params, namespace: str, served_for: Callable[[Kind], Sequence[Served]]
) -> Iterator[tuple[Origin, Manifest | None, list[Finding]]]:
    """The manifests that the option lists would create, each for the first candidate that can express it."""
    for recipe, entry, origin in listed_options(params):
        if isinstance(entry, Finding):
            yield origin, None, [entry]
        elif entry["state"] == "present":
            first = None
            for served in served_for(recipe.kind(entry)):
                intent = option_intent(recipe, entry, namespace, served, origin)
                manifest, findings = intent.draft(None)
                if first is None or not findings:
                    first = origin, manifest, [intent.locate(finding) for finding in findings]
                if not findings:
                    break
            if first:
                yield first


def manifests_of(params: Params) -> list[tuple[Manifest, Origin]]:
    """The documents that the action plugin has read into `definitions`."""
    return [unpack(packed, index) for index, packed in enumerate(params.get("definitions") or ())]


def is_crd(manifest: Manifest) -> bool:
    return manifest.get("kind") == CRD.kind and manifest.get("apiVersion") == CRD.api_version


def batch_intents(params: Params, namespace: str, catalog: Catalog) -> tuple[list[Intent], list[Finding]]:
    """Objects of a kind that the cluster lacks are left out if they are to be absent: they are."""
    outcomes: list[Intent | Finding | None] = [
        _manifest_intent(manifest, origin, params, namespace, catalog) for manifest, origin in manifests_of(params)
    ]
    for recipe, entry, origin in listed_options(params):
        if isinstance(entry, Finding):
            outcomes.append(entry)
        elif served := catalog.find_kind(recipe.kind(entry)):
            outcomes.append(option_intent(recipe, entry, namespace, served, origin))
        elif entry["state"] == "present":
            catalog.require(recipe.kind(entry))
    intents = [outcome for outcome in outcomes if isinstance(outcome, Intent)]
    return intents, [*(outcome for outcome in outcomes if isinstance(outcome, Finding)), *_duplicates(intents)]


def _manifest_intent(
    manifest: Manifest, origin: Origin, params: Params, namespace: str, catalog: Catalog
) -> Intent | Finding | None:
    for path in (("apiVersion",), ("kind",), ("metadata", "name")):
        if problem := _not_text(dig(manifest, *path), ".".join(path)):
            return origin.locate(problem, Ref.of(manifest))
    group, _, version = manifest["apiVersion"].rpartition("/")
    served = catalog.find(group, manifest["kind"], [version])
    if served is None:
        if params.get("state") == "absent" and not catalog.other_versions(group, manifest["kind"]):
            return None
        raise catalog.not_installed(group, manifest["kind"], version)
    manifest = portable(merge(None, manifest))
    given = manifest["metadata"].pop("namespace", None)
    if served.api.namespaced:
        manifest["metadata"]["namespace"] = given or namespace
        if problem := _not_text(given or namespace, "metadata.namespace"):
            return origin.locate(problem, Ref.of(manifest))
    return Intent(Ref.of(manifest), kind_for(served.api), served, params, origin, manifest=manifest)


def _not_text(value: Any, path: str) -> Finding | None:
    if value in (None, ""):
        return Finding(path, "is required")
    return None if isinstance(value, str) else Finding(path, "must be text", "put the value in quotes")


def _duplicates(intents: Sequence[Intent]) -> Iterator[Finding]:
    seen: set[tuple[str, Ref]] = set()
    for intent in intents:
        key = (intent.served.api.group, intent.ref)
        if key in seen:
            yield intent.locate(Finding("metadata.name", "the batch holds this object twice", "keep one of them"))
        seen.add(key)
