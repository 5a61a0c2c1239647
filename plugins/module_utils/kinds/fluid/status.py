"""A Runtime's status by the names and defaults of Fluid's Python SDK."""

from __future__ import annotations

import re
from typing import Any

from ...common.model import Manifest, Result
from ...common.values import dig, pick
from .engines import CACHE, CLIENT, FUSE, MASTER, WORKER, engine_of

_ROLES = (MASTER, WORKER, FUSE)
_DEFAULTS: Result = {
    **{f"{role}Phase": "" for role in _ROLES},
    **{f"{role}Reason": None for role in _ROLES},
    **{f"{count}{role.title()}NumberScheduled": 0 for count in ("desired", "current") for role in _ROLES},
    **{f"{role}NumberReady": 0 for role in _ROLES},
    **{f"{role}Number{count}": None for count in ("Available", "Unavailable") for role in (WORKER, FUSE)},
    "valueFile": "",
    **dict.fromkeys(("apiGateway", "cacheAffinity", "cacheStates", "conditions", "mounts")),
    **dict.fromkeys(("mountTime", "selector", "setupDuration")),
}
#: Mappings whose keys are data.
_DATA = ("cacheStates", "options")
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")


def describe(runtime: Manifest) -> Result:
    return {"engine": engine_of(runtime).name, "status": sdk_status(runtime)}


def sdk_status(runtime: Manifest) -> Result:
    wire = dig(runtime, "status", default={})
    if runtime["kind"] == CACHE.kind:
        wire = {**wire, **_flattened(wire)}
    given = {key: value for key, value in pick(wire, *_DEFAULTS).items() if value is not None}
    return dict(sorted(_snake_case({**_DEFAULTS, **given}).items()))


def _flattened(status: Manifest) -> Manifest:
    """Cache nests its counters by component, and calls the fuse its client."""
    return {
        flat: dig(status, source, nested)
        for role, source in zip(_ROLES, (MASTER, WORKER, CLIENT))
        for flat, nested in (
            (f"{role}Phase", "phase"),
            (f"{role}Reason", "reason"),
            (f"desired{role.title()}NumberScheduled", "desiredReplicas"),
            (f"current{role.title()}NumberScheduled", "currentReplicas"),
            (f"{role}NumberReady", "readyReplicas"),
            (f"{role}NumberAvailable", "availableReplicas"),
            (f"{role}NumberUnavailable", "unavailableReplicas"),
        )
    }


def _snake_case(value: Any) -> Any:
    if isinstance(value, list):
        return [_snake_case(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        _WORD_START.sub("_", key).lower(): item if key in _DATA else _snake_case(item) for key, item in value.items()
    }
