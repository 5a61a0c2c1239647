"""What managedFields tell: whether a manifest is applied already, and who else has set a field."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from ..cluster.client import FIELD_MANAGER
from ..common.manifests import merge
from ..common.model import Manifest
from ..common.values import pick

_MERGING_MAPS: Manifest = {"f:metadata": {"f:labels": {".": {}}, "f:annotations": {".": {}}}}


def is_applied(manifest: Manifest, live: Manifest) -> bool:
    """True if applying `manifest` surely changes nothing. False only means that the server has to be asked."""
    ours = _fields_by_manager(live).get((FIELD_MANAGER, "Apply"), {})
    return _names_all(manifest, ours) and _contains(live, manifest, merge(_MERGING_MAPS, ours))


def _contains(live: Any, wanted: Any, owned: Manifest | None) -> bool:
    if not (isinstance(live, dict) and isinstance(wanted, dict)):
        return bool(live == wanted and type(live) is type(wanted))
    # Further keys survive an apply only in a map that merges key by key, and owning one of its keys proves that.
    if not owned and len(live) > len(wanted):
        return False
    return all(_contains(live.get(key), value, (owned or {}).get(f"f:{key}")) for key, value in wanted.items())


def _names_all(manifest: Any, owned: Manifest) -> bool:
    """Whether `manifest` still has every field that we applied before, so that none would be removed."""
    return all(part is not None and _names_all(part, owned[key]) for key, part in _parts(manifest, owned))


def _parts(value: Any, owned: Manifest) -> Iterator[tuple[str, Any]]:
    """For each key of a managedFields entry, the part of `value` that it stands for."""
    for key in owned:
        kind, _, name = key.partition(":")
        if kind == "f":
            yield key, value.get(name) if isinstance(value, dict) else None
        elif kind != ".":
            identity = json.loads(name)
            items = value if isinstance(value, list) else ()
            yield key, next((item for item in items if _identified(item, identity)), None)


def _identified(item: Any, identity: Any) -> bool:
    return bool((pick(item, *identity) if isinstance(item, dict) and isinstance(identity, dict) else item) == identity)


def overruled(before: Manifest, after: Manifest) -> dict[str, list[str]]:
    """The fields that a write took from other managers, by manager."""
    remaining = _fields_by_manager(after)
    taken: dict[str, list[str]] = {}
    for (manager, operation), fields in _fields_by_manager(before).items():
        if manager != FIELD_MANAGER:
            kept = set(_leaves(remaining.get((manager, operation), {})))
            if lost := [path for path in _leaves(fields) if path not in kept]:
                taken.setdefault(manager, []).extend(lost)
    return taken


def _leaves(fields: Manifest, prefix: str = "") -> Iterator[str]:
    for key, below in fields.items():
        kind, _, name = key.partition(":")
        if kind != ".":
            path = f"{prefix}.{name}".lstrip(".") if kind == "f" else f"{prefix}[{name}]"
            yield from _leaves(below, path) if below else (path,)


def _fields_by_manager(obj: Manifest) -> dict[tuple[str, str], Manifest]:
    fields: dict[tuple[str, str], Manifest] = {}
    for entry in obj["metadata"].get("managedFields", ()):
        if entry.get("subresource") != "status":
            key = (entry.get("manager", ""), entry.get("operation", ""))
            own = entry.get("fieldsV1", {})
            fields[key] = merge(fields[key], own) if key in fields else own
    return fields
