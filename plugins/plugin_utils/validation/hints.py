"""What the author of an unknown field may have meant."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils.common.model import Manifest
from ...module_utils.common.text import closest, did_you_mean, listed
from ...module_utils.kinds.base import FieldHint, Kind
from ...module_utils.kinds.rules.fields import child, path_of
from .pruning import Site


def guess(unknown: Site, kind: Kind, root: Manifest) -> FieldHint:
    name, parent = str(unknown.steps[-1]), path_of(unknown.steps[:-1])
    siblings = unknown.schema.get("properties", {})
    if hint := kind.field_hint(child(parent, name), siblings):
        return hint
    meant = closest(name, siblings)
    homes = sorted(_paths_of(name, root, ""), key=len)
    if homes and meant.lower() != name.lower():
        return FieldHint(f"it belongs at {' or '.join(homes[:3])}, so check its indentation", homes[0])
    if meant:
        return FieldHint(did_you_mean(name, siblings), child(parent, meant))
    return FieldHint(f"remove it; the fields here are {listed(sorted(siblings), 8)}" if siblings else "remove it")


def _paths_of(name: str, schema: Manifest, path: str) -> Iterator[str]:
    for key, field in schema.get("properties", {}).items():
        if path or key != "status":
            yield from [child(path, key)] if key == name else _paths_of(name, field, child(path, key))
    if isinstance(schema.get("items"), dict):
        yield from _paths_of(name, schema["items"], f"{path}[]")
