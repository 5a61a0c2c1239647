"""The options that describe a stored Runtime or Dataset. See Recipe.options_of."""

from __future__ import annotations

from typing import Any

from ...common.model import Manifest, Result
from ...common.values import dig, take
from ...common.world import World
from ..substrate.workers import autoscaler_of
from .engines import CACHE, WORKER, engine_of
from .rewriting import forget_raised_memory

#: Fluid puts this label on both objects.
_DATASET_ID = ("metadata", "labels", "fluid.io/dataset-id")
_OPTION_NAMES = {
    "quotaList": "quota_list",
    "volumeType": "volume_type",
    "volumeSource": "volume_source",
    "mountPoint": "mount_point",
    "encryptOptions": "encrypt_options",
    "readOnly": "read_only",
}


def runtime_options(runtime: Manifest, world: World) -> Result:
    engine, spec = engine_of(runtime), runtime["spec"]
    take(runtime, *_DATASET_ID)
    forget_raised_memory(spec, engine)
    options: Result = {"engine": engine.name}
    if WORKER in engine.enabled_roles(runtime):
        workers = engine.workers(runtime)  # Fluid removes a 0 from the spec.
        take(spec, *engine.replicas_path)
        options["replicas"] = None if autoscaler_of(runtime, world) else workers
    if engine.template:
        options[engine.template.option] = take(spec, engine.template.field)
    if engine is not CACHE:  # Its tiers do not say whether a path is an SSD or an HDD, which the option needs.
        options["tiers"] = [_tier(tier) for tier in take(spec, "tieredstore", "levels") or ()] or None
    return options


def dataset_options(dataset: Manifest) -> Result:
    spec = dataset["spec"]
    take(dataset, *_DATASET_ID)
    return {
        "mounts": [_mount(mount) for mount in take(spec, "mounts") or ()] or None,
        "placement": take(spec, "placement") or None,
        "access_modes": take(spec, "accessModes") or None,
    }


def _renamed(record: Manifest, first: str) -> Result:
    """`record` with the options' names, with `first` first, and without what is empty."""
    fields = sorted(record, key=lambda field: field != first)
    return {_OPTION_NAMES.get(field, field): record[field] for field in fields if record[field] not in ("", {}, [])}


def _tier(tier: Manifest) -> Result:
    options = _renamed(tier, "mediumtype")
    if options.get("volume_type") == "hostPath":
        del options["volume_type"]
    if "quota_list" in options:
        options["quota_list"] = options["quota_list"].split(",")
    return options


def _mount(mount: Manifest) -> Result:
    options = _renamed(mount, "mountPoint")
    if "encrypt_options" in options:
        options["encrypt_options"] = [_secret_option(option) for option in options["encrypt_options"]]
    return {name: value for name, value in options.items() if value is not False}


def _secret_option(option: Manifest) -> dict[str, Any]:
    name, source = option.get("name"), dig(option, "valueFrom", "secretKeyRef", default={})
    key = {} if source.get("key") == name else {"key": source.get("key")}
    return {"name": name, "secret": source.get("name"), **key}
