"""The spec as it comes back from a round trip through the controller's Go types."""

import math
import re
from fractions import Fraction

from .engines import tiers

_BINARY = {suffix: 2 ** (10 * power) for power, suffix in enumerate(["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"], 1)}
_DECIMAL = {suffix: Fraction(1000) ** power for power, suffix in enumerate(["m", "", "k", "M", "G", "T", "P", "E"], -1)}
_OMITTED_WHEN_ZERO = ("replicas", "enabled", "disabled", "disablePrometheus", "readOnly")


def rewrite(runtime, engine):
    spec = _round_trip(runtime.get("spec", {}))
    for path in engine.blanks:
        part = spec
        for key in path.split("."):
            part = part.setdefault(key, {})
    quota = sum(_parse(tier.get("quota", 0))[0] for tier in tiers(runtime) if tier.get("mediumtype") == "MEM")
    if quota and engine.memory_role:
        requests = spec[engine.memory_role]["resources"].setdefault("requests", {})
        if _parse(requests.get("memory", 0))[0] < quota + engine.memory_margin:
            requests["memory"] = _format(quota + engine.memory_margin, binary=True)
        elif engine.type == "vineyard" and "memory" not in spec["worker"]["resources"].get("limits", {}):
            requests["memory"] = "0"  # A fault of the real controller.
    return spec


def _round_trip(value, key=None):
    if isinstance(value, list):
        return [_round_trip(item, key) for item in value]
    if not isinstance(value, dict):
        return _format(*_parse(value)) if key == "quota" else value
    if key in ("requests", "limits"):
        return {name: _format(*_parse(amount)) for name, amount in value.items()}
    if key in ("options", "properties", "labels", "annotations", "nodeSelector"):
        return value
    kept = {name: _round_trip(item, name) for name, item in value.items() if item or name not in _OMITTED_WHEN_ZERO}
    return {"volumeSource": {}, **kept} if key == "levels" and "mediumtype" in kept else kept


def _parse(quantity):
    """(value, whether it was written with a binary suffix)"""
    number, suffix = re.fullmatch(r"(.*[0-9.])([A-Za-z]*)", str(quantity)).groups()
    return Fraction(number) * {**_BINARY, **_DECIMAL}.get(suffix, 1), suffix in _BINARY


def _format(value, binary):
    if not value:
        return "0"
    units = {"": 1, **_BINARY} if binary else _DECIMAL
    whole = [suffix for suffix, size in units.items() if value % size == 0]
    return f"{value // units[whole[-1]]}{whole[-1]}" if whole else f"{math.ceil(value * 1000)}m"
