"""Checks the types of the fields that placement reads. No server does that for us, as nothing is written."""

from __future__ import annotations

from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache
from typing import Any

from ..common.model import Finding, Manifest
from ..common.text import did_you_mean
from ..kinds.rules.fields import child, described

_NOUNS = {dict: "a mapping", list: "a list", str: "text", int: "a whole number"}
_REQUIREMENTS = [{"key": str, "operator": str, "values": [str]}]
_TERMS = {"nodeSelectorTerms": [{"matchExpressions": _REQUIREMENTS, "matchFields": _REQUIREMENTS}]}
_TEMPLATE = {
    "nodeSelector": dict,
    "tolerations": [{"key": str, "operator": str, "value": str, "effect": str}],
    "nodeAffinity": {
        "requiredDuringSchedulingIgnoredDuringExecution": _TERMS,
        "preferredDuringSchedulingIgnoredDuringExecution": list,
    },
    "resources": {"requests": dict, "limits": dict},
}
_POOL = {"spec": {"replicas": int, "sandboxClass": str, "sandboxClasses": [{"name": str}], "template": _TEMPLATE}}


def check_shape(pool: Manifest) -> Iterator[Finding]:
    """Unknown fields pass, since forks add some, unless they are a slip of the pen for one that is read."""
    return _check(pool, _POOL, "")


@cache
def _is_slip(key: str, known: tuple[str, ...]) -> bool:
    return bool(get_close_matches(key, known, cutoff=0.88))


def _check(value: Any, shape: Any, path: str) -> Iterator[Finding]:
    expected: Any = shape if isinstance(shape, type) else type(shape)
    if not isinstance(value, expected) or isinstance(value, bool):
        yield Finding(path, f"must be {_NOUNS[expected]}, but is {described(value)}")
    elif expected is int and value < 0:
        yield Finding(path, "must not be negative")
    elif isinstance(shape, list):
        for position, item in enumerate(value):
            yield from _check(item, shape[0], child(path, position))
    elif isinstance(shape, dict):
        for key, item in value.items():
            if key in shape:
                yield from _check(item, shape[key], child(path, key))
            elif _is_slip(key, tuple(shape)):
                yield Finding(child(path, key), "unknown field", did_you_mean(key, shape))
