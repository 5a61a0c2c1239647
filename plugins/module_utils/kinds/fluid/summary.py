"""What the report says of Runtimes, Datasets and DataLoads."""

from __future__ import annotations

from ...common.model import Manifest
from ...common.text import listed
from ...common.values import dig
from ..base import Section, Summary, System
from .engines import bound_engine

FLUID = System("fluid", "Fluid")
RUNTIMES = Section(FLUID, "runtimes", "runtime", has_workers=True)
DATASETS = Section(FLUID, "datasets", "dataset", has_workers=True)
DATA_LOADS = Section(FLUID, "data_loads", "data load")


def runtime_summary(runtime: Manifest) -> Summary:
    cached, capacity = (dig(runtime, "status", "cacheStates", key, default="") for key in ("cached", "cacheCapacity"))
    if cached[:1].isdigit():  # Engines that do not measure it write "" or N/A.
        return Summary([f"{cached} of {capacity} cached" if capacity[:1].isdigit() else f"{cached} cached"])
    tiers = dig(runtime, "spec", "tieredstore", "levels", default=())
    return Summary([f"{tier['quota']} {tier.get('mediumtype', 'cache')} each" for tier in tiers if tier.get("quota")])


def dataset_summary(dataset: Manifest) -> Summary:
    # Only the scheme: the rest of a mount point may hold a credential.
    points = (dig(mount, "mountPoint", default="") for mount in dig(dataset, "spec", "mounts", default=()))
    schemes = dict.fromkeys(point.partition("://")[0] for point in points if "://" in point)
    engine = bound_engine(dataset)
    return Summary([*schemes, *([f"served by {engine.kind}"] if engine else [])])


def load_summary(load: Manifest) -> Summary:
    paths = [target["path"] for target in dig(load, "spec", "target", default=())]
    return Summary([f"{listed(paths, 3) or 'all'} of {dig(load, 'spec', 'dataset', 'name')}"])
