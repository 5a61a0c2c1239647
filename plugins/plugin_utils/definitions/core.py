"""Kubernetes' own types, as far as the bundled kinds embed them."""

from __future__ import annotations

from .schema import (
    ANY_OBJECT,
    ATOMIC_LIST,
    ATOMIC_MAP,
    BOOLEAN,
    INT32,
    INT64,
    INT_OR_STRING,
    OPEN,
    STRING,
    STRINGS,
    TIME,
    Schema,
    about,
    each,
    keyed_by,
    list_of,
    map_of,
    record,
)

_NUMBER = r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)"
UNIT = rf"([KMGTPE]i|[numkMGTPE]|[eE]{_NUMBER})"
AMOUNT = f"{_NUMBER}{UNIT}"
QUANTITY = INT_OR_STRING | {"pattern": f"^{AMOUNT}?$"}

RESOURCES = record(
    requests=about("What the scheduler reserves, by resource name.", map_of(QUANTITY)),
    limits=about("The most that may be used, by resource name.", map_of(QUANTITY)),
    claims=keyed_by("name", record("name", name=STRING, request=STRING)),
)

TOLERATIONS = list_of(record(**each(STRING, "key", "operator", "value", "effect"), tolerationSeconds=INT64))

_REQUIREMENT = record("key", "operator", key=STRING, operator=STRING, values=STRINGS | ATOMIC_LIST)
_TERM = record(**each(list_of(_REQUIREMENT) | ATOMIC_LIST, "matchExpressions", "matchFields")) | ATOMIC_MAP
NODE_TERMS = record("nodeSelectorTerms", nodeSelectorTerms=list_of(_TERM) | ATOMIC_LIST) | ATOMIC_MAP
_PREFERENCES = list_of(record("preference", "weight", preference=_TERM, weight=INT32)) | ATOMIC_LIST
NODE_AFFINITY = record(
    requiredDuringSchedulingIgnoredDuringExecution=about("A node must match one of these terms.", NODE_TERMS),
    preferredDuringSchedulingIgnoredDuringExecution=about("Matching nodes score higher, by weight.", _PREFERENCES),
)

ENV = list_of(record("name", name=STRING, value=STRING, valueFrom=ANY_OBJECT))
PULL_SECRETS = list_of(record(name=STRING) | ATOMIC_MAP)
PORTS = list_of(
    record(
        "containerPort",
        **each(INT32, "containerPort", "hostPort"),
        **each(STRING, "name", "hostIP"),
        protocol=STRING | {"default": "TCP"},
    )
)
VOLUMES = list_of(record("name", name=STRING) | OPEN)
VOLUME_MOUNTS = list_of(record("name", "mountPath", name=STRING, mountPath=STRING, readOnly=BOOLEAN) | OPEN)

_UNIQUE_PORTS = keyed_by("containerPort", PORTS["items"], "protocol")
_CONTAINERS = list_of(record("name", name=STRING, image=STRING, ports=_UNIQUE_PORTS) | OPEN)
POD_TEMPLATE = (
    record(spec=record("containers", **each(_CONTAINERS, "containers", "initContainers", "ephemeralContainers")) | OPEN)
    | OPEN
)


def condition(*times: str) -> Schema:
    """A status condition of the older, loosely typed kind, with any further time stamps."""
    texts = each(STRING, "type", "status", "reason", "message")
    return record("type", "status", **texts, **each(TIME, "lastTransitionTime", *times))
