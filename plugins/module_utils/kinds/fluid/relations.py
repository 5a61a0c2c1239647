"""What Datasets and Runtimes refer to, and how those of one batch must fit each other."""

from __future__ import annotations

from collections.abc import Iterator

from ...common.batch import Batch, BatchItem, Reference
from ...common.model import WARNING, Finding, Manifest, Ref
from ...common.text import did_you_mean, listed
from ...common.values import dig
from ..core.apis import SECRET
from ..rules.fields import mapping, shown
from .checks import check_pair, secret_sources
from .engines import DATASET, ENGINES, Engine


def runtime_references(runtime: Manifest, engine: Engine) -> Iterator[Reference]:
    if template := engine.template:
        name = dig(runtime, "spec", template.field)
        if name and isinstance(name, str):
            consequence = f"the {engine.kind} cannot work without it"
            yield Reference(f"spec.{template.field}", template.api, name, consequence, preinstalled=True)
    yield Reference(
        "metadata.name", DATASET, Ref.of(runtime).name, "a Runtime starts only beside a Dataset of its name"
    )


def dataset_references(dataset: Manifest) -> Iterator[Reference]:
    for path, source in secret_sources(dataset):
        name = source.get("name")
        if name and isinstance(name, str):
            yield Reference(f"{path}.name", SECRET, name, "the storage cannot be mounted without it", external=True)


def runtime_conflicts(runtime: BatchItem, batch: Batch) -> Iterator[Finding]:
    if first := batch.rival(runtime, "runtime name", runtime.ref.namespace, runtime.ref.name):
        message = f"the {first.ref.kind} {first.place} has this name too, and a Dataset binds one Runtime"
        yield Finding("metadata.name", message, "keep one, or give each a Dataset of its own name")


def dataset_conflicts(dataset: BatchItem, batch: Batch) -> Iterator[Finding]:
    engines = [engine for engine in ENGINES.values() if batch.item(engine.api, *dataset.ref[1:])]
    if len(engines) == 1:
        yield from check_pair(dataset.manifest, engines[0])
    for path, source in secret_sources(dataset.manifest):
        name, key = str(source.get("name")), source.get("key")
        secret = batch.manifest(SECRET, dataset.ref.namespace, name)
        keys = [str(it) for part in ("data", "stringData") for it in mapping(dig(secret, part))]
        if secret and key and key not in keys:
            hint = did_you_mean(str(key), keys) or f"add it; the Secret has {listed(keys) or 'no keys'}"
            yield Finding(f"{path}.key", f'Secret "{name}" has no key {shown(key)}', hint, WARNING)
