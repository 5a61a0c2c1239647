"""What becomes of an edit. Fluid reads most of a Runtime's spec only once, and would store and ignore it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...common.model import WARNING, Finding, Manifest
from ...common.values import dig
from ...common.world import World
from ..rules.fields import mapping
from .checks import mount_path
from .engines import (
    ALLUXIO,
    DATASET,
    GOOSEFS,
    REFERENCE_SCHEME,
    THIN,
    Engine,
    bound_engine,
    engine_of,
    namesake,
    runtime_of,
)
from .rewriting import TEXT_MAPS
from .stalls import has_finalizer, spec_causes

_DATASET_DEFAULTS = {"placement": "Exclusive", "accessModes": ["ReadOnlyMany"]}
#: These become volumes of the pods.
_NATIVE_SCHEMES = ("pvc://", "local://")


def frozen_in_runtime(before: Manifest, after: Manifest, engine: Engine, world: World) -> Iterator[Finding]:
    ignored = [path for path in _edited(before["spec"], after["spec"], "spec") if not _is_live(path, engine)]
    if ignored and not _is_unread(namesake(engine.api, before, world), engine, world):
        yield from (_ignored(path, engine) for path in ignored)


def unseen_in_runtime(before: Manifest, after: Manifest, engine: Engine) -> Iterator[Finding]:
    """Options reach the pods through a ConfigMap, which may hold credentials and is not ours to read."""
    if not _is_taken_up(before):
        return
    for path in _edited(before.get("spec"), after.get("spec"), "spec"):
        if path.endswith(".options") and _is_live(path, engine):
            message = "Fluid does not say when its pods have this edit"
            yield Finding(path, message, "a wait proves that they are ready, not that they use it", WARNING)


def frozen_in_dataset(before: Manifest, after: Manifest, world: World) -> Iterator[Finding]:
    old, new = ({**_DATASET_DEFAULTS, **mapping(side["spec"])} for side in (before, after))
    edited = list(_edited(old, new, "spec"))
    engine = _serving_engine(namesake(DATASET, before, world), world) if edited else None
    for path in edited:
        if engine and not (path == "spec.mounts" and _follows_mounts(engine, old.get("mounts"), new.get("mounts"))):
            yield _ignored(path, engine)


def _is_live(path: str, engine: Engine) -> bool:
    return f"{path}.".startswith(tuple(f"spec.{field}." for field in engine.live))


def _ignored(path: str, engine: Engine) -> Finding:
    hint = (
        "set on_immutable: recreate to delete the object and create it again, which empties the cache, "
        "or on_immutable: store to write the edit anyway"
    )
    return Finding(path, f"Fluid would store this edit, and the {engine.kind}'s pods would never get it", hint)


def _edited(before: Any, after: Any, path: str) -> Iterator[str]:
    """The fields that differ, named in full even where one side lacks their parent."""
    if before == after:
        return
    records = all(side is None or isinstance(side, dict) for side in (before, after))
    if not records or path.rpartition(".")[2] in TEXT_MAPS:
        yield path
        return
    for key in {**(before or {}), **(after or {})}:
        yield from _edited(dig(before, key), dig(after, key), f"{path}.{key}")


def _is_taken_up(runtime: Manifest) -> bool:
    return bool(runtime.get("status")) or has_finalizer(runtime)


def _is_unread(runtime: Manifest | None, engine: Engine, world: World) -> bool:
    """The controller keeps the first spec that it can use, even before there is a Dataset or a sign that it did."""
    return runtime is None or (not _is_taken_up(runtime) and any(spec_causes(runtime, engine, world)))


def _serving_engine(dataset: Manifest | None, world: World) -> Engine | None:
    if dataset is None or bound_engine(dataset):
        return bound_engine(dataset)
    runtime = runtime_of(dataset, world)
    return engine_of(runtime) if runtime and _is_taken_up(runtime) else None


def _follows_mounts(engine: Engine, before: Any, after: Any) -> bool:
    old, new = ({mount_path(mapping(mount)): mapping(mount) for mount in side or ()} for side in (before, after))
    touched = [mounts[path] for mounts in (old, new) for path in mounts if old.get(path) != new.get(path)]
    if any(str(mount.get("mountPoint")).startswith((*_NATIVE_SCHEMES, REFERENCE_SCHEME)) for mount in touched):
        return False
    if engine in (ALLUXIO, GOOSEFS):  # They compare mounts by path alone.
        return all(old[path] == new[path] for path in old.keys() & new.keys())
    return engine is THIN or not touched
