"""Turns a stored object into an entry of an option list: the reverse of what `apply` does with one."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from ..common.errors import Failure
from ..common.manifests import presentable
from ..common.model import MASK, Manifest, Result
from ..common.options import parse_options
from ..common.schema import Served
from ..common.values import clone, dig, put
from ..common.world import World
from ..kinds.base import Kind, Recipe

#: Labels and annotations in which this collection keeps its own records, such as the set that an object is in.
_OUR_PREFIXES = ("warmpool/", "warmpool.k8s/")
#: Options whose keys merge into the stored ones, so that one key can be left out alone.
_MERGING = ("labels", "annotations", "spec")


class ExportEntry(NamedTuple):
    options: Result
    #: What was left out of `options` because it holds a credential, masked, by its path among the options.
    withheld: dict[tuple[str, ...], Any]


def entry_of(stored: Manifest, kind: Kind, recipe: Recipe, served: Served, world: World) -> ExportEntry:
    obj = {"spec": {}, **recipe.mask_for_export(kind, presentable(stored))}
    rest = clone(obj)
    options = {name: value for name, value in recipe.options_of(rest, world).items() if value is not None}
    if not _describes(options, obj, kind, recipe, served):
        options = {name: value for name, value in options.items() if recipe.options[name].get("required")}
        rest["spec"] = clone(obj["spec"])
    _drop_defaults(rest["spec"], ("spec",), clone(obj), kind, served)
    metadata = rest["metadata"]
    extras = {key: _without_ours(metadata.get(key, {})) for key in ("labels", "annotations")}
    entry = {
        **{key: metadata[key] for key in ("name", "namespace") if key in metadata},
        **options,
        **{key: value for key, value in {**extras, "spec": rest["spec"]}.items() if value},
    }
    withheld = dict(_masked_parts(entry, ()))
    for path in withheld:
        put(entry, path, None)
    return ExportEntry({name: value for name, value in entry.items() if value != {}}, withheld)


def _describes(options: Result, obj: Manifest, kind: Kind, recipe: Recipe, served: Served) -> bool:
    """Whether applying `options` leaves `obj` as it is. A spec that was written by hand may have no such options."""
    with suppress(Failure):
        params = {**parse_options(recipe.options, options, "The options are"), **obj["metadata"]}
        draft = clone(obj)
        if not list(recipe.edit(draft, params, served)):
            return _same(draft["spec"], kind, obj, served)
    return False


def _same(spec: Manifest, kind: Kind, obj: Manifest, served: Served) -> bool:
    sides = (_with_defaults(side, served.at("spec")) for side in (spec, obj["spec"]))
    one, other = (kind.comparable({**obj, "spec": side})["spec"] for side in sides)
    return bool(one == other)


def _with_defaults(value: Any, schema: Manifest | None) -> Any:
    """`value` as the server would store it."""
    if isinstance(value, list):
        return [_with_defaults(item, dig(schema, "items")) for item in value]
    if not isinstance(value, dict):
        return value
    fields = dig(schema, "properties", default={})
    defaults = {name: field["default"] for name, field in fields.items() if "default" in field}
    return {name: _with_defaults(item, fields.get(name)) for name, item in {**defaults, **value}.items()}


def _drop_defaults(fields: Manifest, path: tuple[str, ...], obj: Manifest, kind: Kind, served: Served) -> None:
    """Remove from `fields`, which are those at `path` in `obj`, each that `obj` means the same without."""
    for name, value in list(fields.items()):
        if isinstance(value, dict):
            _drop_defaults(value, (*path, name), obj, kind, served)
        # A stored 0 or false has outlived the controller's rewriting of the spec, so it is meant.
        if (isinstance(value, (dict, list)) and value) or value in (0, False):
            continue
        without = clone(obj)
        del dig(without, *path)[name]
        if _same(without["spec"], kind, obj, served):
            del fields[name]


def _without_ours(marks: Manifest) -> Manifest:
    return {key: value for key, value in marks.items() if not key.startswith(_OUR_PREFIXES)}


def _masked_parts(options: Manifest, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    """The smallest parts with a masked value that can be left out without removing it from the object."""
    for name, value in options.items():
        if isinstance(value, dict) and (path or name in _MERGING):
            yield from _masked_parts(value, (*path, name))
        elif MASK in repr(value):
            yield (*path, name), value
