"""The options of `workerpool`, written into whichever generation the cluster serves."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Callable

from ...common.model import Finding, Manifest, Params, Result
from ...common.options import MIN_READY
from ...common.quantity import parse_quantity
from ...common.schema import Served
from ...common.values import as_integer, as_quantity, as_text, clone, dig, put
from ...common.world import World
from ..base import Kind, Recipe
from ..rules.resources import GPU
from . import pool_spec as spec
from .options_of import pool_options
from .pool import KIND
from .shape import Shape

_RESOURCES = ("spec", "template", "resources")


def _texts(mapping: Manifest) -> Manifest:
    return {key: as_text(value) for key, value in mapping.items() if value is not None}


def _tolerations(items: list[Manifest]) -> list[Manifest]:
    def toleration(item: Manifest) -> Manifest:
        wire = _texts({"tolerationSeconds" if key == "toleration_seconds" else key: item[key] for key in item})
        return {key: as_integer(value) if key == "tolerationSeconds" else value for key, value in wire.items()}

    return [toleration(item) for item in items]


def _affinity(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _affinity(item, name) for name, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_affinity(item, key) for item in value]
    return as_integer(value) if key == "weight" else as_text(value)


def _resources(resources: Manifest) -> Manifest:
    return dict(spec.without_empty(spec.map_quantities(resources, as_quantity)))


#: Each option that is one field of spec.template, and how ordinary YAML becomes that field.
_TEMPLATE: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "resources": ("resources", _resources),
    "node_selector": ("nodeSelector", _texts),
    "node_affinity": ("nodeAffinity", _affinity),
    "tolerations": ("tolerations", _tolerations),
    "priority_class_name": ("priorityClassName", str),
    "service_account_name": ("serviceAccountName", str),
    "pod_labels": ("labels", _texts),
    "pod_annotations": ("annotations", _texts),
}


class PoolRecipe(Recipe):
    options = {
        "replicas": {"type": "int"},
        "initial_replicas": {"type": "int"},
        "image": {"type": "str"},
        "sandbox_class": {"type": "str"},
        "sandbox_config": {"type": "str"},
        "gpus": {"type": "int"},
        "resources": {"type": "dict"},
        "node_selector": {"type": "dict"},
        "node_affinity": {"type": "dict"},
        "tolerations": {"type": "list", "elements": "dict"},
        "priority_class_name": {"type": "str"},
        "service_account_name": {"type": "str"},
        "pod_labels": {"type": "dict"},
        "pod_annotations": {"type": "dict"},
        "drained": {"type": "bool"},
        **MIN_READY,
    }
    has_workers = True
    required_fields = {
        "spec.replicas": "replicas",
        "spec.ateomImage": "image",
        "spec.workerImage": "image",
    }

    def kind(self, params: Params) -> Kind:
        return KIND

    def kept_by_exact(self, params: Params) -> tuple[str, ...]:
        return ("replicas",)  # They may be an autoscaler's.

    def edit(self, draft: Manifest, params: Params, served: Served) -> Iterator[Finding]:
        shape = Shape(draft, served)
        given = {option: value for option, value in params.items() if value is not None}
        if "initial_replicas" in given and shape.is_new:
            draft["spec"].setdefault("replicas", given["initial_replicas"])
        if "replicas" in given:
            put(draft, ("spec", "replicas"), given["replicas"])
        if "image" in given:
            put(draft, ("spec", shape.first_of("ateomImage", "workerImage") or "workerImage"), given["image"])
        yield from _edit_class(draft, given, shape)
        for option, (field, convert) in _TEMPLATE.items():
            if option in given:
                yield from shape.set(option, ("spec", "template", field), convert(given[option]) or None)
        if "gpus" in given:
            yield from _edit_gpus(draft, given, shape)

    def options_of(self, obj: Manifest, world: World) -> Result:
        return pool_options(obj, {option: field for option, (field, _) in _TEMPLATE.items()}, world)


def _edit_class(draft: Manifest, given: Params, shape: Shape) -> Iterator[Finding]:
    name, config = given.get("sandbox_class"), given.get("sandbox_config")
    if name is None and config is None and not shape.is_new:
        return
    field = shape.first_of("sandboxClass", "sandboxClasses")
    if field == "sandboxClasses":
        entry = dig(draft, "spec", field, 0)
        entry = clone(entry) if isinstance(entry, dict) else {"name": spec.GVISOR}
        entry["name"] = name or entry.get("name")
        if config is not None:
            put(entry, ("configRef",), {"name": config} if config else None)
        rest = dig(draft, "spec", field)
        draft["spec"][field] = [entry, *(rest[1:] if isinstance(rest, list) else ())]
        return
    if name and (field or name != spec.GVISOR):  # Before there were classes, every pool ran gVisor.
        yield from shape.set("sandbox_class", ("spec", "sandboxClass"), name)
    if config is not None:
        yield from shape.set("sandbox_config", ("spec", "sandboxConfigName"), config or None)


def _edit_gpus(draft: Manifest, given: Params, shape: Shape) -> Iterator[Finding]:
    gpus = given["gpus"]
    for side in ("limits", "requests"):
        path = (*_RESOURCES, side, GPU)
        stated = dig(given.get("resources"), side, GPU)
        if stated is not None and parse_quantity(stated) != gpus:
            yield Finding("gpus", f"is {gpus}, and resources.{side} says {stated}", "give it in one place only")
        elif side == "limits" or dig(draft, *path) is not None:
            yield from shape.set("gpus", path, str(gpus) if gpus else None)


RECIPE = PoolRecipe()
