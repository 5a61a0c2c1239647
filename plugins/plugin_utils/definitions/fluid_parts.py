"""What Fluid's kinds have in common."""

from __future__ import annotations

from .core import AMOUNT, ENV, NODE_AFFINITY, PORTS, QUANTITY, RESOURCES, VOLUME_MOUNTS, condition
from .schema import (
    ANY_OBJECT,
    BOOLEAN,
    INT32,
    INT64,
    INTEGER,
    OPEN,
    STRING,
    STRING_MAP,
    TEXT,
    TIME,
    Schema,
    about,
    each,
    list_of,
    map_of,
    one_of,
    record,
)

API_VERSION = "data.fluid.io/v1alpha1"

IMAGE = each(STRING, "image", "imageTag", "imagePullPolicy")
VERSION = about("The image to run.", record(**IMAGE))
POD_METADATA = about("Extra metadata for the pods.", record(**each(STRING_MAP, "labels", "annotations")))
NETWORK_MODE = one_of("HostNetwork", "", "ContainerNetwork")
USER = record("uid", "gid", "user", "group", uid=INT64, gid=INT64, user=STRING, group=STRING)

_SECRET_KEY = record(secretKeyRef=record("name", name=STRING, key=STRING))
ENCRYPT_OPTIONS = about(
    "Options whose values come from Secrets. Credentials belong here.",
    list_of(record("name", name=STRING, valueFrom=_SECRET_KEY)),
)
MOUNTS = list_of(
    record(
        "mountPoint",
        mountPoint=about("The storage's address, such as s3://bucket/path.", STRING | {"minLength": 5}),
        name=STRING,
        path=about("Where it appears within the Dataset.", STRING),
        options=about("Settings for the storage driver, in clear text.", STRING_MAP),
        encryptOptions=ENCRYPT_OPTIONS,
        **each(BOOLEAN, "readOnly", "shared"),
    )
)

_TIER = record(
    "mediumtype",
    mediumtype=one_of("MEM", "SSD", "HDD"),
    path=about("Cache directories, joined by commas.", TEXT),
    quota=about("The tier's size on each worker.", QUANTITY),
    quotaList=about("One size for each directory, joined by commas.", STRING | {"pattern": f"^({AMOUNT},)+{AMOUNT}?$"}),
    high=about("The fill ratio at which eviction starts.", STRING),
    low=about("The fill ratio at which eviction stops.", STRING),
    volumeType=one_of("hostPath", "emptyDir", default="hostPath"),
    volumeSource=ANY_OBJECT,
)
TIERED_STORE = about("Where workers keep cached data.", record(levels=list_of(_TIER)))
CLEAN_CACHE_POLICY = about(
    "How long and how often to try emptying the cache before shutting down.",
    record(gracePeriodSeconds=INT32 | {"default": 60}, maxRetryAttempts=INT32 | {"default": 3}),
)
MANAGEMENT = record(cleanCachePolicy=CLEAN_CACHE_POLICY, metadataSyncPolicy=record(autoSync=BOOLEAN))

# Engines give `env` and `ports` one of two shapes.
PLAIN = {"env": STRING_MAP, "ports": map_of(INTEGER)}
POD_STYLE = {"env": ENV, "ports": PORTS}
MOUNTING = {"volumeMounts": VOLUME_MOUNTS}
POD = {"podMetadata": POD_METADATA, "networkMode": NETWORK_MODE}


def server(**fields: Schema) -> Schema:
    """A master or worker. Fields beyond the named ones are kept unchecked."""
    return record(replicas=INT32 | {"minimum": 1}, nodeSelector=STRING_MAP, resources=RESOURCES, **fields) | OPEN


def fuse(**fields: Schema) -> Schema:
    """The client that mounts the Dataset on a node. Fields beyond the named ones are kept unchecked."""
    policy = about("When an unused fuse pod goes: OnDemand or OnRuntimeDeleted.", STRING)
    return record(cleanPolicy=policy, resources=RESOURCES, **fields) | OPEN


RUNTIME_CONDITION = condition("lastProbeTime")
SETUP_STATUS = {
    "valueFile": about("The ConfigMap that holds the engine's Helm values.", STRING),
    "setupDuration": about("How long the first setup took.", STRING),
    "selector": about("The worker pods' label selector, for autoscalers.", STRING),
    "mountTime": TIME,
    "cacheAffinity": about("Nodes that hold the cache.", NODE_AFFINITY),
}

_ROLES = ("master", "worker", "fuse")
_COUNTERS = [
    name
    for role in _ROLES
    for name in (f"desired{role.title()}NumberScheduled", f"current{role.title()}NumberScheduled", f"{role}NumberReady")
]
_PHASES = [f"{role}Phase" for role in _ROLES]
RUNTIME_STATUS = about(
    "What the controller last saw, which can be 90 seconds old.",
    record(
        *_COUNTERS,
        *_PHASES,
        "valueFile",
        **SETUP_STATUS,
        **each(INT32, *_COUNTERS),
        **each(
            INT32, "workerNumberAvailable", "workerNumberUnavailable", "fuseNumberAvailable", "fuseNumberUnavailable"
        ),
        **each(about("Ready, PartialReady, NotReady, or empty for an unused component.", STRING), *_PHASES),
        **each(STRING, *(f"{role}Reason" for role in _ROLES)),
        apiGateway=record(endpoint=STRING),
        cacheStates=STRING_MAP,
        conditions=list_of(RUNTIME_CONDITION),
        mounts=MOUNTS,
    ),
)
