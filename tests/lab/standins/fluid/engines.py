"""How Fluid's eight engines differ."""

from typing import NamedTuple

GROUP = "data.fluid.io"
API_VERSION = f"{GROUP}/v1alpha1"


class Engine(NamedTuple):
    type: str
    roles: tuple  # The last is a DaemonSet, the others are StatefulSets.
    blanks: tuple  # Parts of the spec that the controller's rewrite fills with empty objects.
    memory_role: str = ""  # Whose memory request is raised to the quota of a MEM tier.
    memory_margin: int = 0
    timer_only: bool = False  # Once bound, it looks at its workloads only every 90 s.
    follows_edits: bool = False  # Other edits than `replicas` reach the pods.
    chart: str = ""


_ALL = ("master", "worker", "fuse")
_COMMON = ("fuse.resources", "worker.resources", "tieredstore")
_METADATA = ("podMetadata", "fuse.podMetadata", "worker.podMetadata", "master.podMetadata", "master.resources")
_MANAGEMENT = ("management.cleanCachePolicy", "management.metadataSyncPolicy")
_JUICEFS = ("initUsers.resources", "jobWorker.resources", "jobWorker.podMetadata", "juicefsVersion")
_CACHE = tuple(
    f"{role}.{part}"
    for role in ("master", "worker", "client")
    for part in ("podMetadata", "resources", "runtimeVersion")
)

ENGINES = {
    "AlluxioRuntime": Engine("alluxio", _ALL, _COMMON + _METADATA + _MANAGEMENT, "worker", timer_only=True),
    "GooseFSRuntime": Engine("goosefs", _ALL, (*_COMMON, "cleanCachePolicy"), timer_only=True),
    "VineyardRuntime": Engine("vineyard", _ALL, _COMMON + _METADATA, "worker", 500 * 2**20, timer_only=True),
    "EFCRuntime": Engine("efc", _ALL, (*_COMMON, *_METADATA, "cleanCachePolicy"), "worker"),
    "JindoRuntime": Engine(
        "jindo", _ALL, (*_COMMON, *_METADATA, "cleanCachePolicy"), "worker", follows_edits=True, chart="jindofs"
    ),
    "JuiceFSRuntime": Engine(
        "juicefs", ("worker", "fuse"), _COMMON + _METADATA + _MANAGEMENT + _JUICEFS, "fuse", follows_edits=True
    ),
    "ThinRuntime": Engine("thin", ("fuse",), (*_COMMON, *_MANAGEMENT, "fuse.podMetadata")),
    "CacheRuntime": Engine(
        "cache",
        ("master", "worker", "client"),
        (*_CACHE, "podMetadata", "worker.tieredStore", "client.tieredStore"),
        follows_edits=True,
    ),
}


def tiers(runtime):
    return runtime.get("spec", {}).get("tieredstore", {}).get("levels", [])


def dataset_id(dataset, room=62):
    """NS-N, or the UID where that would not fit a label."""
    metadata = dataset["metadata"]
    joined = f"{metadata['namespace']}-{metadata['name']}"
    return joined if len(joined) <= room else metadata["uid"]


def fuse_label(dataset):
    """The node label by which Fluid's CSI plugin starts the fuse pod."""
    return f"fluid.io/f-{dataset_id(dataset, room=60)}"


def origin_of(dataset):
    """(name, namespace) of the Dataset that this one refers to, or None."""
    for mount in dataset.get("spec", {}).get("mounts", []):
        if mount["mountPoint"].startswith("dataset://"):
            namespace, _, rest = mount["mountPoint"].removeprefix("dataset://").partition("/")
            return rest.partition("/")[0], namespace
    return None
