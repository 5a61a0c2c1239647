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
    STRING_MAP,
    STRINGS,
    TEXT,
    TIME,
    Schema,
    about,
    each,
    keyed_by,
    list_of,
    map_of,
    one_of,
    record,
)

DNS_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
KEY_PREFIX = f"({DNS_LABEL}([.]{DNS_LABEL})*/)?"
WORD = "[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?"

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
LABEL_SELECTOR = record(matchLabels=STRING_MAP, matchExpressions=list_of(_REQUIREMENT) | ATOMIC_LIST) | ATOMIC_MAP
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
POD_SPEC = record("containers", **each(_CONTAINERS, "containers", "initContainers", "ephemeralContainers")) | OPEN
POD_TEMPLATE = record(spec=POD_SPEC) | OPEN


def condition(*times: str) -> Schema:
    """A status condition of the older, loosely typed kind, with any further time stamps."""
    texts = each(STRING, "type", "status", "reason", "message")
    return record("type", "status", **texts, **each(TIME, "lastTransitionTime", *times))


def standard_condition(*required: str, **message: str) -> Schema:
    """Kubernetes' metav1.Condition. Its releases differ in whether the message is required or has a default."""
    return record(
        "type",
        "status",
        "reason",
        "lastTransitionTime",
        *required,
        type=STRING | {"maxLength": 316, "pattern": f"^{KEY_PREFIX}{WORD}$"},
        status=one_of("True", "False", "Unknown"),
        reason=TEXT | {"maxLength": 1024, "pattern": "^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$"},
        message=STRING | {"maxLength": 32768} | message,
        lastTransitionTime=TIME,
        observedGeneration=INT64 | {"minimum": 0},
    )
