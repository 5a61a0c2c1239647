"""Rewrites a WorkerPool manifest for another generation of Substrate's API."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ...common.errors import Failure
from ...common.model import Manifest
from ...common.text import did_you_mean
from ...common.values import clone, dig, put
from ..rules.resources import GPU
from . import pool_spec as spec
from .apis import ALPHA, WORKER_POOL


class Generation(NamedTuple):
    version: str
    image: str
    lists_classes: bool = False
    names_config: bool = True
    passes_gpus: bool = False
    #: Fields of spec.template that it lacks.
    lacks: tuple[str, ...] = ()


_LATE_FIELDS = ("labels", "annotations", "serviceAccountName")
GENERATIONS = {
    "early": Generation(ALPHA, "ateomImage", lacks=_LATE_FIELDS),
    "baseline": Generation(ALPHA, "ateomImage", passes_gpus=True, lacks=_LATE_FIELDS),
    "template-metadata": Generation(ALPHA, "ateomImage", passes_gpus=True, lacks=("serviceAccountName",)),
    "worker-image": Generation(ALPHA, "workerImage", names_config=False, lacks=("serviceAccountName",)),
    "classes": Generation(ALPHA, "workerImage", lists_classes=True),
    "v1": Generation(WORKER_POOL.version, "workerImage", lists_classes=True),
}
_REWRITTEN = ("ateomImage", "workerImage", "sandboxClass", "sandboxClasses", "sandboxConfigName")


class Conversion(NamedTuple):
    manifest: Manifest
    #: The fields that the target has no place for, each as "path: why".
    lost: list[str]
    #: What carries over and means something else there.
    notes: list[str]


def convert(pool: Manifest, to: str) -> Conversion:
    if to not in GENERATIONS:
        hint = did_you_mean(str(to), GENERATIONS) or f"use one of {', '.join(GENERATIONS)}"
        raise Failure("Invalid", f'There is no generation "{to}"; {hint}')
    if dig(pool, "kind") != WORKER_POOL.kind or not isinstance(dig(pool, "spec"), dict):
        raise Failure("Invalid", "The input must be a WorkerPool manifest with a spec.")
    target = GENERATIONS[to]
    fields = {key: clone(value) for key, value in pool["spec"].items() if key not in _REWRITTEN}
    manifest = {**pool, "apiVersion": WORKER_POOL.at(target.version).api_version, "spec": fields}
    manifest.pop("status", None)
    put(manifest, ("spec", target.image), spec.image(pool) or None)
    lost = [*_carry_class(pool, fields, target)]
    for field in target.lacks:
        if dig(fields, "template", field):
            lost.append(f"spec.template.{field}: the {to} generation has no such field")
        put(manifest, ("spec", "template", field), None)
    return Conversion(manifest, lost, [*_notes(pool, target)])


def _carry_class(pool: Manifest, fields: Manifest, target: Generation) -> Iterator[str]:
    name, config = spec.sandbox_class(pool), spec.config_name(pool)
    if target.lists_classes:
        fields["sandboxClasses"] = [{"name": name, **({"configRef": {"name": config}} if config else {})}]
    else:
        fields["sandboxClass"] = name
        if config and target.names_config:
            fields["sandboxConfigName"] = config
        elif config:
            path = "spec.sandboxClasses[0].configRef" if spec.lists_classes(pool) else "spec.sandboxConfigName"
            yield f'{path}: in this generation each ActorTemplate names its config; name "{config}" there'
    if dig(pool, "spec", "sandboxClasses", 1):
        yield "spec.sandboxClasses[1]: a pool has one class"


def _notes(pool: Manifest, target: Generation) -> Iterator[str]:
    if dig(pool, "spec", "template", "resources", "limits", GPU) and not target.passes_gpus:
        yield f"{GPU}: this generation has no GPU passthrough, so workers hold a GPU that no actor can use"
    if spec.has_ateom_image(pool) != (target.image == "ateomImage"):
        yield f"spec.{target.image}: the image is kept; change it to the worker of the release that you move to"
        if spec.sandbox_class(pool) == spec.MICROVM:
            rule = f"the node label {spec.CLASS_KEY}" if target.image == "ateomImage" else f"the resource {spec.KVM}"
            yield f"microvm workers are placed by {rule} in this generation"
