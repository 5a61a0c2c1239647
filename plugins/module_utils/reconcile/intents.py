"""What the user asks for, object by object: from module options, or from manifests."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ..cluster.client import FIELD_MANAGER
from ..common.documents import Origin, unpack
from ..common.errors import Failure
from ..common.manifests import merge
from ..common.model import Api, ArgSpec, Finding, Manifest, Params, Ref
from ..common.options import ALLOW_DISRUPTION, NAMESPACE, OBJECT, InvalidOptions, parse_options
from ..common.schema import Served
from ..common.values import as_text, clone, differences, pick
from ..kinds.base import Kind, Recipe
from ..kinds.core.apis import CRD
from ..kinds.registry import RECIPES
from .targets import goal_of

#: Options of a batch that each of its objects follows, unless the object sets its own.
_INHERITED = ("namespace", "state", "on_immutable", "allow_disruption", "min_ready")


@dataclass(frozen=True, eq=False)
class Intent:
    """With a recipe, the options that are given set their fields. Without one, `manifest` is applied."""

    ref: Ref
    kind: Kind
    served: Served
    params: Params
    origin: Origin
    recipe: Recipe | None = None
    manifest: Manifest | None = None
    #: Whether the spec loses all that the inputs leave out.
    exact: bool = False
    #: The set that no longer holds the object, if that is why it is to be absent.
    pruned_from: str | None = None
    #: The set that the task's objects belong to.
    set_name: str | None = None
    manager: str = FIELD_MANAGER

    @property
    def api(self) -> Api:
        return self.served.api

    @property
    def absent(self) -> bool:
        return self.params.get("state") == "absent"

    @property
    def may_recreate(self) -> bool:
        return self.params.get("on_immutable") == "recreate" and not self.absent

    def locate(self, finding: Finding) -> Finding:
        option = self.recipe.required_fields.get(finding.path) if self.recipe else None
        hinted = replace(finding, hint=f"set the option {option}") if option and not finding.hint else finding
        return self.origin.locate(hinted, self.ref)

    def draft(self, stored: Manifest | None) -> tuple[Manifest, list[Finding]]:
        """The object as the user wants it, given what is stored."""
        if self.recipe is None:
            return self.kind.adapt(self.manifest or {}, stored), []
        metadata = {"name": self.ref.name, **({"namespace": self.ref.namespace} if self.ref.namespace else {})}
        blank = {"apiVersion": self.api.api_version, "kind": self.ref.kind, "metadata": metadata, "spec": {}}
        draft, findings = self._edited(self.recipe, stored or blank)
        if stored and self.exact:
            kept = pick(stored.get("spec", {}), *self.recipe.kept_by_exact(self.params))
            fresh, findings = self._edited(self.recipe, {**blank, "spec": kept})
            draft["spec"] = fresh["spec"]
        return draft, findings

    def _edited(self, recipe: Recipe, base: Manifest) -> tuple[Manifest, list[Finding]]:
        metadata = {
            key: {name: as_text(value) for name, value in self.params[key].items()}
            for key in ("labels", "annotations")
            if self.params.get(key)
        }
        raw = {"spec": self.params["spec"]} if self.params.get("spec") else {}
        draft = clone(merge(base, {"metadata": metadata, **raw}))
        findings = list(recipe.edit(draft, self.params, self.served))
        if raw:
            clashes = differences(self.kind.comparable(draft), self.kind.comparable(merge(draft, raw)))
            hint = "give it in one place only"
            findings += [Finding(".".join(path), "is set both by an option and in spec", hint) for path in clashes]
        return draft, findings


def object_options(recipe: Recipe) -> ArgSpec:
    """All that describes one object of a recipe; a single-object module adds the wait options."""
    on_immutable = {"type": "str", "choices": list(recipe.on_immutable), "default": "fail"}
    scope = NAMESPACE if recipe.namespaced else {}
    return {**OBJECT, **scope, **ALLOW_DISRUPTION, "on_immutable": on_immutable, **recipe.options}


def option_intent(recipe: Recipe, params: Params, namespace: str, served: Served, origin: Origin) -> Intent:
    kind = recipe.kind(params)
    ref = Ref(kind.api.kind, (params.get("namespace") or namespace) if recipe.namespaced else None, params["name"])
    return Intent(ref, kind, served, params, origin, recipe)


def refuse_ignored_options(recipe: Recipe, params: Params, given: Params) -> None:
    """Of the options that say what counts as ready, those `given` for this very object must be sound and apply."""
    own = [name for name, rules in recipe.options.items() if given.get(name) not in (None, rules.get("default"))]
    goal_of(recipe.kind(params), params, own=own)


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
                options = parse_options(spec, {**shared, **entry, **forced}, "Its options are")
                refuse_ignored_options(recipe, options, entry)
                yield recipe, options, Origin(index)
            except Failure as failure:
                problems = failure.problems if isinstance(failure, InvalidOptions) else [failure.msg.rstrip(".")]
                name = f"{key}[{index}]" + (f" ({entry['name']})" if entry.get("name") else "")
                yield recipe, Finding("", "; ".join(problems), object=name, index=index), Origin(index)


def draft_offline(
    recipe: Recipe, entry: Params, origin: Origin, namespace: str, candidates: Sequence[Served]
) -> tuple[Manifest, list[Finding]]:
    """The object that an entry would create, for the first of the candidate schemas that can express it."""
    drafts = []
    for served in candidates:
        intent = option_intent(recipe, entry, namespace, served, origin)
        manifest, findings = intent.draft(None)
        if not findings:
            return manifest, []
        drafts.append((manifest, [intent.locate(finding) for finding in findings]))
    return drafts[0]


def manifests_of(params: Params) -> list[tuple[Manifest, Origin]]:
    """The documents that the action plugin has read into `definitions`."""
    return [unpack(packed, index) for index, packed in enumerate(params.get("definitions") or ())]


def is_crd(manifest: Manifest) -> bool:
    return manifest.get("kind") == CRD.kind and manifest.get("apiVersion") == CRD.api_version
