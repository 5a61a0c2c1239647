"""What the author of an unknown field may have meant."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ...module_utils.common.model import Api, Manifest
from ...module_utils.common.text import did_you_mean, listed
from ...module_utils.kinds.rules.fields import child, path_of
from ...module_utils.kinds.substrate.apis import WORKER_POOL
from .pruning import Site

_OLD = "v1alpha1 up to August 2026"
#: Substrate's fields that only some generations have: which those are, and what others have in their place.
_GENERATIONS = {
    ("WorkerPool", "spec.ateomImage"): (_OLD, "workerImage"),
    ("WorkerPool", "spec.workerImage"): ("v1alpha1 from September 2026, and v1", "ateomImage"),
    ("WorkerPool", "spec.sandboxClass"): ("v1alpha1 from June to September 2026", "sandboxClasses"),
    ("WorkerPool", "spec.sandboxClasses"): ("v1alpha1 from October 2026, and v1", "sandboxClass"),
    ("WorkerPool", "spec.sandboxConfigName"): (_OLD, "sandboxClasses"),
    ("WorkerPool", "spec.template"): ("all from June 2026", ""),
    ("WorkerPool", "spec.template.labels"): ("v1alpha1 from late August 2026, and v1", ""),
    ("WorkerPool", "spec.template.annotations"): ("v1alpha1 from late August 2026, and v1", ""),
    ("WorkerPool", "spec.template.serviceAccountName"): ("v1alpha1 from October 2026, and v1", ""),
    ("SandboxConfig", "spec.default"): (_OLD, ""),
    ("SandboxConfig", "spec.pauseImage"): ("v1alpha1 from August 2026", ""),
    ("SandboxConfig", "spec.assets"): ("v1alpha1", "versions"),
    ("SandboxConfig", "spec.versions"): ("v1", "assets"),
    ("SandboxConfig", "spec.defaultVersion"): ("v1", ""),
}


class Guess(NamedTuple):
    hint: str
    #: The path of the field that was probably meant. If that is missing, it is the same mistake.
    meant: str | None = None


def guess(unknown: Site, api: Api, root: Manifest) -> Guess:
    name, parent = str(unknown.steps[-1]), path_of(unknown.steps[:-1])
    siblings = unknown.schema.get("properties", {})
    if api.group == WORKER_POOL.group and (api.kind, child(parent, name)) in _GENERATIONS:
        return _other_generation(api, parent, name, siblings)
    close = did_you_mean(name, siblings)
    closest = close.split('"')[1] if close else ""
    homes = sorted(_paths_of(name, root, ""), key=len)
    if homes and closest.lower() != name.lower():
        return Guess(f"it belongs at {' or '.join(homes[:3])}, so check its indentation", homes[0])
    if close:
        return Guess(close, child(parent, closest))
    return Guess(f"remove it; the fields here are {listed(sorted(siblings), 8)}" if siblings else "remove it")


def _other_generation(api: Api, parent: str, name: str, siblings: Manifest) -> Guess:
    generations, counterpart = _GENERATIONS[api.kind, child(parent, name)]
    fix = f"use {counterpart}" if counterpart in siblings else "remove it"
    convert = " (the filter convert_workerpool rewrites a pool)" if api.kind == WORKER_POOL.kind else ""
    hint = f"it belongs to another generation of Substrate ({generations}): {fix}{convert}"
    return Guess(f"{hint}, or give your release's CRDs as crds", child(parent, counterpart) if counterpart else None)


def _paths_of(name: str, schema: Manifest, path: str) -> Iterator[str]:
    for key, field in schema.get("properties", {}).items():
        if path or key != "status":
            yield from [child(path, key)] if key == name else _paths_of(name, field, child(path, key))
    if isinstance(schema.get("items"), dict):
        yield from _paths_of(name, schema["items"], f"{path}[]")
