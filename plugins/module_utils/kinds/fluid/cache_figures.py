"""How much of a Dataset is cached, by the figures in its status. Fluid refreshes them every 90 s."""

from __future__ import annotations

import re
from typing import NamedTuple

from ...common.model import Manifest, Result
from ...common.values import dig
from .engines import bound_engine

_PERCENTAGE = re.compile(r"(\d+(?:\.\d+)?)%")
_SIZE = re.compile(r"(\d+(?:\.\d+)?) ?([KMGTPE]?)i?B")


class CacheFigures(NamedTuple):
    """Each is None where Fluid has no figure, which it writes as "", "N/A" or "[Calculating]"."""

    cached: float | None  #: In percent of the whole Dataset. Alluxio counts each replica, so it can be above 100.
    capacity: int | None  #: In bytes.
    size: int | None  #: Of the whole Dataset, in bytes.


def cache_figures(dataset: Manifest | None) -> CacheFigures:
    states = dig(dataset, "status", "cacheStates")
    cached = _PERCENTAGE.fullmatch(dig(states, "cachedPercentage", default=""))
    sizes = (dig(states, "cacheCapacity", default=""), dig(dataset, "status", "ufsTotal", default=""))
    return CacheFigures(float(cached[1]) if cached else None, *map(_bytes, sizes))


def describe_dataset(dataset: Manifest) -> Result:
    engine, figures = bound_engine(dataset), cache_figures(dataset)
    return {
        "engine": engine.name if engine else None,
        "phase": dig(dataset, "status", "phase", default=""),
        "cached": figures.cached,
        "cache_bytes": figures.capacity,
        "total_bytes": figures.size,
    }


def _bytes(text: str) -> int | None:
    size = _SIZE.fullmatch(text)
    return round(float(size[1]) * 1024 ** " KMGTPE".index(size[2] or " ")) if size else None
