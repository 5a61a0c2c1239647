"""Fluid's Dataset, ThinRuntimeProfile and the seven Runtime kinds that share one status.

Top-level fields are complete, so a misspelt one is refused. Components type the common fields and keep the rest.
"""

from __future__ import annotations

from .core import ENV, NODE_TERMS, PULL_SECRETS, RESOURCES, TOLERATIONS, VOLUMES, condition
from .fluid_parts import (
    API_VERSION,
    CLEAN_CACHE_POLICY,
    ENCRYPT_OPTIONS,
    IMAGE,
    MANAGEMENT,
    MOUNTING,
    MOUNTS,
    NETWORK_MODE,
    PLAIN,
    POD,
    POD_METADATA,
    POD_STYLE,
    RUNTIME_STATUS,
    TIERED_STORE,
    USER,
    VERSION,
    fuse,
    server,
)
from .schema import (
    ANY_OBJECT,
    ATOMIC_LIST,
    BOOLEAN,
    INT32,
    STATUS,
    STRING,
    STRING_MAP,
    STRINGS,
    Schema,
    about,
    column,
    define,
    each,
    list_of,
    one_of,
    record,
    scale,
)

_BOUND_RUNTIMES = list_of(record(**each(STRING, "name", "namespace", "type", "category"), masterReplicas=INT32))
_DATASET_SPEC = record(
    mounts=about("The storage behind the Dataset.", MOUNTS | {"minItems": 1}),
    sharedOptions=about("Options for every mount, in clear text.", STRING_MAP),
    sharedEncryptOptions=ENCRYPT_OPTIONS,
    accessModes=about("The claim's access modes; ReadOnlyMany when left out.", STRINGS),
    placement=about("Whether workers share nodes with other Datasets'.", one_of("Exclusive", "", "Shared")),
    nodeAffinity=about("Nodes on which workers may run.", record(required=NODE_TERMS)),
    tolerations=about("Node taints that workers put up with.", TOLERATIONS),
    owner=about("Who owns the files.", USER),
    dataRestoreLocation=about("A metadata backup to start from.", record(path=STRING, nodeName=STRING)),
    runtimes=_BOUND_RUNTIMES,
)
_DATASET_STATUS = record(
    "conditions",
    phase=about("Bound once a Runtime serves it. It stays Bound when workers are lost.", STRING),
    conditions=list_of(condition("lastUpdateTime")),
    runtimes=_BOUND_RUNTIMES,
    mounts=MOUNTS,
    datasetRef=about("Datasets that refer to this one.", STRINGS),
    hcfs=record(endpoint=STRING, underlayerFileSystemVersion=STRING),
    **each(STRING_MAP, "cacheStates", "operationRef"),
    **each(STRING, "ufsTotal", "fileNum", "dataLoadRef", "dataBackupRef"),
)
_DATASET = define(
    API_VERSION,
    "Dataset",
    "Remote data, offered to pods as a claim once a Runtime of the same name serves it.",
    record(spec=_DATASET_SPEC, status=_DATASET_STATUS),
    short_name="dataset",
    category="fluid",
    subresources=STATUS,
    columns=[
        column("Phase", ".status.phase"),
        column("Size", ".status.ufsTotal"),
        column("Cached", ".status.cacheStates.cached"),
        column("Capacity", ".status.cacheStates.cacheCapacity"),
        column("Files", ".status.fileNum", wide=True),
    ],
)

_SCALE = scale(".status.currentWorkerNumberScheduled", ".status.selector")
_SCALE_WITHOUT_SELECTOR = scale(".status.currentWorkerNumberScheduled")


def _runtime(engine: str, short_name: str | None, subresources: Schema, **fields: Schema) -> Schema:
    spec = record(replicas=about("How many workers; none when left out.", INT32), tieredstore=TIERED_STORE, **fields)
    return define(
        API_VERSION,
        f"{engine}Runtime",
        f"Serves the Dataset of the same name through the {engine} engine.",
        record(spec=spec, status=RUNTIME_STATUS),
        short_name=short_name,
        category="fluid",
        subresources=subresources,
        columns=[
            column("Master", ".status.masterPhase"),
            column("Workers", ".status.workerPhase"),
            column("Desired", ".status.desiredWorkerNumberScheduled", "integer"),
            column("Ready", ".status.workerNumberReady", "integer"),
            column("Fuses", ".status.fuseNumberReady", "integer", wide=True),
        ],
    )


_INIT_USERS = record(**IMAGE, env=STRING_MAP, resources=RESOURCES)
_FUSE_PROCESS = IMAGE | {"args": STRINGS, "env": STRING_MAP, "nodeSelector": STRING_MAP}
_JAVA = {"properties": STRING_MAP, "jvmOptions": STRINGS}


def _alluxio_like(**pod: Schema) -> dict[str, Schema]:
    """GooseFS began as Alluxio; their components differ only in the pod's settings."""
    component = server(enabled=BOOLEAN, **PLAIN, **_JAVA, **pod)
    return {
        **each(component, "master", "worker", "jobMaster", "jobWorker", "apiGateway"),
        **_JAVA,
        "fuse": fuse(**_FUSE_PROCESS, **_JAVA, **pod),
        "initUsers": _INIT_USERS,
        "data": record(pin=BOOLEAN, replicas=INT32),
        "runAs": USER,
        "hadoopConfig": STRING,
        "disablePrometheus": BOOLEAN,
    }


_ALLUXIO = _runtime(
    "Alluxio",
    "alluxio",
    _SCALE,
    **_alluxio_like(**POD, **MOUNTING, imagePullSecrets=PULL_SECRETS),
    alluxioVersion=VERSION,
    imagePullSecrets=PULL_SECRETS,
    management=MANAGEMENT,
    podMetadata=POD_METADATA,
    volumes=VOLUMES,
)
_GOOSEFS = _runtime(
    "GooseFS",
    "goose",
    _SCALE,
    **_alluxio_like(annotations=STRING_MAP),
    goosefsVersion=VERSION,
    cleanCachePolicy=CLEAN_CACHE_POLICY,
)

_JINDO_SETTINGS = {
    **each(STRING_MAP, "properties", "labels"),
    "podMetadata": POD_METADATA,
    "imagePullSecrets": PULL_SECRETS,
}
_JINDO_POD = _JINDO_SETTINGS | {"disabled": BOOLEAN, "tolerations": TOLERATIONS}
_JINDO = _runtime(
    "Jindo",
    "jindo",
    _SCALE_WITHOUT_SELECTOR,
    **_JINDO_SETTINGS,
    **each(server(**_JINDO_POD, **PLAIN, **MOUNTING), "master", "worker"),
    **each(STRING, "user", "secret", "hadoopConfig"),
    fuse=fuse(
        **_JINDO_POD, **_FUSE_PROCESS, logConfig=STRING_MAP, metrics=record(enabled=BOOLEAN, scrapeTarget=STRING)
    ),
    jindoVersion=VERSION,
    networkmode=NETWORK_MODE,
    logConfig=STRING_MAP,
    runAs=USER,
    cleanCachePolicy=CLEAN_CACHE_POLICY,
    volumes=VOLUMES,
)

_JUICEFS_POD = POD | MOUNTING | {"options": STRING_MAP}
_JUICEFS = _runtime(
    "JuiceFS",
    "juicefs",
    _SCALE,
    **each(server(**_JUICEFS_POD, **POD_STYLE, enabled=BOOLEAN), "master", "worker", "jobWorker"),
    fuse=fuse(**_JUICEFS_POD, **IMAGE, env=ENV, nodeSelector=STRING_MAP),
    juicefsVersion=VERSION,
    initUsers=_INIT_USERS,
    configs=STRINGS,
    runAs=USER,
    disablePrometheus=BOOLEAN,
    management=MANAGEMENT,
    podMetadata=POD_METADATA,
    volumes=VOLUMES,
    volumeClaimTemplates=list_of(ANY_OBJECT) | ATOMIC_LIST,
)

_EFC_POD = POD | {"version": VERSION, "properties": STRING_MAP}
_EFC = _runtime(
    "EFC",
    "efc",
    _SCALE_WITHOUT_SELECTOR,
    **each(server(**_EFC_POD, ports=PLAIN["ports"], disabled=BOOLEAN), "master", "worker"),
    fuse=fuse(**_EFC_POD, nodeSelector=STRING_MAP),
    initFuse=record(version=VERSION),
    osAdvise=record(enabled=BOOLEAN, osVersion=STRING),
    cleanCachePolicy=CLEAN_CACHE_POLICY,
    podMetadata=POD_METADATA,
)

_VINEYARD_POD = POD | IMAGE | {"options": STRING_MAP}
_ETCD = record(uri=STRING, options=STRING_MAP, encryptOptions=ENCRYPT_OPTIONS)
_VINEYARD = _runtime(
    "Vineyard",
    "v6d",
    _SCALE,
    master=server(**_VINEYARD_POD, **PLAIN, **MOUNTING, endpoint=about("An etcd to use in place of masters.", _ETCD)),
    worker=server(**_VINEYARD_POD, **PLAIN, **MOUNTING),
    fuse=fuse(**_VINEYARD_POD, env=STRING_MAP),
    disablePrometheus=BOOLEAN,
    podMetadata=POD_METADATA,
    volumes=VOLUMES,
)

_THIN_POD = {
    **IMAGE,
    **POD_STYLE,
    **MOUNTING,
    **each(ANY_OBJECT, "livenessProbe", "readinessProbe"),
    "imagePullSecrets": PULL_SECRETS,
    "networkMode": NETWORK_MODE,
}
_THIN_COMPONENTS = {
    "worker": server(**_THIN_POD, enabled=BOOLEAN),
    "fuse": fuse(
        **_THIN_POD,
        **each(STRINGS, "command", "args"),
        **each(STRING_MAP, "options", "nodeSelector"),
        podMetadata=POD_METADATA,
        lifecycle=ANY_OBJECT,
    ),
    "imagePullSecrets": PULL_SECRETS,
    "volumes": VOLUMES,
}
_THIN = _runtime(
    "Thin",
    None,
    STATUS,
    **_THIN_COMPONENTS,
    profileName=about("The ThinRuntimeProfile that says how to mount.", STRING),
    runAs=USER,
    disablePrometheus=BOOLEAN,
    management=MANAGEMENT,
)
_PROFILE_SPEC = record(
    "fileSystemType",
    **_THIN_COMPONENTS,
    fileSystemType=about("The file system that the fuse image mounts.", STRING),
    nodePublishSecretPolicy=one_of(
        "NotMountNodePublishSecret",
        "MountNodePublishSecretIfExists",
        "CopyNodePublishSecretAndMountIfNotExists",
        default="MountNodePublishSecretIfExists",
    ),
)
_PROFILE = define(
    API_VERSION,
    "ThinRuntimeProfile",
    "A recipe for mounting one kind of storage, shared by ThinRuntimes.",
    record(spec=_PROFILE_SPEC, status=record()),
    scope="Cluster",
    subresources=STATUS,
)

CRDS = [_DATASET, _ALLUXIO, _GOOSEFS, _JINDO, _JUICEFS, _EFC, _VINEYARD, _THIN, _PROFILE]
