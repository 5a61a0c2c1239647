"""The kind SandboxConfig, and the options of `sandbox_config`."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from ...common.batch import Batch, BatchItem
from ...common.model import WARNING, Finding, Goal, Manifest, Params, Readiness, Result
from ...common.schema import Served
from ...common.values import as_text, dig, put
from ...common.world import Unreadable, World
from ..base import Disruption, FieldHint, Kind, Recipe
from . import disruption, generations, relations
from .apis import ALPHA, INSTALL_HINT, SANDBOX_CONFIG, WORKER_POOL
from .configs import DEFAULT_ANNOTATION, config_class, is_default, serves
from .options_of import config_options
from .rules import check_sandbox_config
from .shape import Shape

#: For the generations that require one. Substrate's own default config pins the same image.
PAUSE_IMAGE = "registry.k8s.io/pause:3.10.2@sha256:f548e0e8e3dc1896ca956272154dde3314e8cc4fde0a57577ee9fa1c63f5baf4"
#: The version that holds `assets`, where configs have versions and the user names none.
FIRST_VERSION = "default"


class SandboxConfig(Kind):
    rank = 30
    judged = True
    install_hint = INSTALL_HINT

    def check(self, manifest: Manifest) -> Iterable[Finding]:
        return check_sandbox_config(manifest)

    def field_hint(self, path: str, siblings: Collection[str]) -> FieldHint | None:
        return generations.config_field_hint(path, siblings)

    def conflicts(self, item: BatchItem, batch: Batch) -> Iterable[Finding]:
        return relations.config_conflicts(item, batch)

    def guard(self, before: Manifest | None, after: Manifest | None, world: World) -> Iterable[Finding]:
        return disruption.second_default(before, after, world) if after else ()

    def disruption(self, before: Manifest, after: Manifest | None, world: World) -> Disruption | None:
        return disruption.config_loss(before, after, world)

    def advise(self, obj: Manifest, world: World) -> Iterator[Finding]:
        if is_default(obj) and (rivals := disruption.other_defaults(obj, world)):
            yield disruption.two_defaults(obj, rivals, WARNING)

    def judge(self, obj: Manifest, world: World, goal: Goal) -> Readiness:
        return Readiness.proven("it exists; nodes fetch its assets when an actor first needs them")


class SandboxConfigRecipe(Recipe):
    namespaced = False
    options = {
        "sandbox_class": {"type": "str"},
        "default": {"type": "bool"},
        "assets": {"type": "dict"},
        "pause_image": {"type": "str"},
        "versions": {"type": "list", "elements": "dict"},
        "default_version": {"type": "str"},
    }
    tolerated_alone = (disruption.AMBIGUOUS,)
    required_fields = {"spec.versions": "assets or versions", "spec.defaultVersion": "default_version"}

    def kind(self, params: Params) -> Kind:
        return KIND

    def kept_by_exact(self, params: Params) -> tuple[str, ...]:
        return ("versions", "defaultVersion") if params.get("assets") is not None else ()  # `assets` only adds one.

    def edit(self, draft: Manifest, params: Params, served: Served) -> Iterator[Finding]:
        shape = Shape(draft, served)
        given = {option: value for option, value in params.items() if value is not None}
        versioned = shape.first_of("assets", "versions") == "versions"
        if shape.is_new and not versioned and shape.has("spec", "pauseImage"):
            draft["spec"].setdefault("pauseImage", PAUSE_IMAGE)
        if "versions" in given:
            given["versions"] = [{key: as_text(value) for key, value in item.items()} for item in given["versions"]]
        fields = {"sandbox_class": "sandboxClass", "pause_image": "pauseImage", "default_version": "defaultVersion"}
        for option, field in {**fields, "versions": "versions"}.items():
            if option in given:
                yield from shape.set(option, ("spec", field), given[option] or None)
        if versioned:
            yield from _edit_versioned(draft, given)
            return
        if "assets" in given:
            put(draft, ("spec", "assets"), given["assets"] or None)
        if "default" in given and given["default"] != dig(draft, "spec", "default", default=False):
            yield from shape.set("default", ("spec", "default"), given["default"] or None)

    def options_of(self, obj: Manifest, world: World) -> Result:
        return config_options(obj, PAUSE_IMAGE)


def _edit_versioned(draft: Manifest, given: Params) -> Iterator[Finding]:
    if "default" in given and given["default"] != is_default(draft):
        put(draft, ("metadata", "annotations", DEFAULT_ANNOTATION), "true" if given["default"] else None)
    spec = draft["spec"]
    if "assets" in given and "versions" in given:
        yield Finding("assets", "is given together with versions", "put the assets into a version")
    elif "assets" in given:
        _set_assets(spec, given["assets"], given.get("default_version"))
    elif len(given.get("versions", ())) == 1 and "default_version" not in given:
        spec["defaultVersion"] = given["versions"][0].get("name")


def _set_assets(spec: Manifest, assets: Manifest, named: str | None) -> None:
    """New assets get a version of their own, since suspended actors need the one that they ran on."""
    versions = spec.setdefault("versions", [])
    by_name = {dig(version, "name"): version for version in versions}
    same = [name for name, it in by_name.items() if dig(it, "assets") == assets and dig(it, "state") != "Disabled"]
    digest = hashlib.sha256(json.dumps(assets, sort_keys=True).encode()).hexdigest()
    if not named and spec.get("defaultVersion") in same:
        return
    name = spec["defaultVersion"] = named or next(iter(same), f"assets-{digest[:8]}" if versions else FIRST_VERSION)
    if name not in by_name:
        versions.append(by_name.setdefault(name, {"name": name}))
    put(by_name[name], ("assets",), assets or None)


def describe(config: Manifest, world: World) -> Result:
    """What every generation says in its own way. `pools` is None for a user who may not list them all."""
    names = None
    with suppress(Unreadable):
        pools = world.list(WORKER_POOL.at(config["apiVersion"].rpartition("/")[2]))
        names = sorted("{namespace}/{name}".format_map(pool["metadata"]) for pool in pools if serves(config, pool))
    return {
        "sandbox_class": config_class(config),
        "default": is_default(config),
        "default_version": dig(config, "spec", "defaultVersion"),
        "pools": names,
    }


KIND = SandboxConfig(SANDBOX_CONFIG, ALPHA)
RECIPE = SandboxConfigRecipe()
