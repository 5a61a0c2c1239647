"""Agent Substrate's CRDs, in the baseline (ate.dev/v1alpha1) and in ate.dev/v1."""

from __future__ import annotations

from .core import DNS_LABEL, KEY_PREFIX, NODE_AFFINITY, RESOURCES, TOLERATIONS, WORD, standard_condition
from .schema import (
    ATOMIC_LIST,
    BOOLEAN,
    COUNT,
    STRING,
    STRING_MAP,
    TEXT,
    Schema,
    about,
    column,
    define,
    keyed_by,
    map_of,
    one_of,
    record,
    rules,
    scale,
)
from .substrate_actors import ACTOR_TEMPLATE, BASELINE_DRIVER_CONFIG, V1_DRIVER_CONFIG

_CLASS = one_of("gvisor", "microvm")
_DEFAULTED_CLASS = about("The sandbox technology.", _CLASS | {"default": "gvisor"})
_REPLICAS = about("How many worker pods to keep.", COUNT)
_IMAGE = about("The container image that each worker runs.", TEXT)
_PLACEMENT = {
    "nodeSelector": about("Labels that a worker's node must have.", STRING_MAP),
    "nodeAffinity": about("Finer rules for choosing nodes.", NODE_AFFINITY),
    "tolerations": about("Node taints that workers put up with.", TOLERATIONS | ATOMIC_LIST | {"maxItems": 16}),
    "priorityClassName": about("The PriorityClass of the worker pods.", STRING),
    "resources": about("CPU, memory and devices of one worker.", RESOURCES),
}
_COUNTERS = {
    "replicas": about("Worker pods that exist, old and new.", COUNT),
    "readyReplicas": about("Those of them that are ready. This does not prove that a rollout has ended.", COUNT),
    "selector": about("The worker pods' label selector, for autoscalers.", STRING),
}


def _worker_pool(api_version: str, body: Schema, *columns: Schema) -> Schema:
    return define(
        api_version,
        "WorkerPool",
        "Warm worker pods, waiting to host sandboxed actors.",
        body,
        short_name="workerpool",
        subresources=scale(".status.replicas", ".status.selector"),
        columns=[
            column("Desired", ".spec.replicas", "integer"),
            column("Replicas", ".status.replicas", "integer"),
            column("Ready", ".status.readyReplicas", "integer"),
            *columns,
        ],
    )


def _sandbox_config(api_version: str, spec: Schema, default: Schema) -> Schema:
    return define(
        api_version,
        "SandboxConfig",
        "The binaries that nodes download to run one class of sandbox.",
        record("spec", spec=spec),
        scope="Cluster",
        short_name="sandboxconfig",
        columns=[column("Class", ".spec.sandboxClass"), default],
    )


def _assets(url: Schema) -> Schema:
    asset = record("url", "sha256", url=url, sha256=STRING | {"pattern": "^[a-f0-9]{64}$"})
    return about("Downloads, by CPU architecture and then by asset name.", map_of(map_of(asset)))


def _gpu_in(section: str) -> str:
    resources = "self.template.resources"
    return (
        f"(has(self.template) && has({resources}) && has({resources}.{section})"
        f" && 'nvidia.com/gpu' in {resources}.{section})"
    )


_GPU_RULES = rules(
    (
        f"has(self.sandboxClass) && self.sandboxClass != 'gvisor'"
        f" ? !{_gpu_in('requests')} && !{_gpu_in('limits')} : true",
        "nvidia.com/gpu is only supported when sandboxClass is 'gvisor'",
    ),
    (
        f"{_gpu_in('requests')} ? {_gpu_in('limits')} : true",
        "nvidia.com/gpu must be set in limits: "
        "Kubernetes does not admit a request for an extended resource without a matching limit",
    ),
)
_BASELINE_POOL = record(
    "replicas",
    "ateomImage",
    replicas=_REPLICAS,
    ateomImage=_IMAGE,
    sandboxClass=_DEFAULTED_CLASS,
    sandboxConfigName=about("The SandboxConfig to use instead of the class's default one.", STRING),
    template=about("Where workers run, and with what.", record(**_PLACEMENT)),
)
_PINNED = rules(("self.matches('@')", "must be pinned by digest, as in name@sha256:..."))
_BASELINE_CONFIG = record(
    "sandboxClass",
    "pauseImage",
    sandboxClass=_DEFAULTED_CLASS,
    default=about("Whether pools of this class that name no config get this one.", BOOLEAN),
    pauseImage=about("The image of a sandbox's root container, pinned by digest.", STRING | _PINNED),
    assets=_assets(TEXT),
)

BASELINE = [
    _worker_pool("ate.dev/v1alpha1", record("spec", spec=_BASELINE_POOL | _GPU_RULES, status=record(**_COUNTERS))),
    _sandbox_config("ate.dev/v1alpha1", _BASELINE_CONFIG, column("Default", ".spec.default", "boolean")),
    ACTOR_TEMPLATE,
    BASELINE_DRIVER_CONFIG,
]

# Plain patterns, where Kubernetes' own `format` library would do, so that the rules also run offline.
_POD_KEYS = {"maxProperties": 64} | rules(
    ("!self.exists(k, k.matches('(^|[.])ate[.]dev/'))", "keys under ate.dev and its subdomains belong to Substrate"),
    (
        f"self.all(k, k.matches('^{KEY_PREFIX}{WORD}$') && !k.matches('^[^/]{{254,}}/|[^/]{{64}}$'))",
        "each key must be a name of at most 63 characters, with an optional DNS prefix, as in example.com/team",
    ),
)
_LABEL_VALUE = STRING | {"maxLength": 63, "pattern": f"^({WORD})?$"}
_CONFIG_REF = record("name", name=TEXT | {"maxLength": 253})
_V1_CLASSES = (
    keyed_by("name", record("name", name=_CLASS, configRef=about("The SandboxConfig to use.", _CONFIG_REF)))
    | {"minItems": 1, "maxItems": 1}
    | rules(("self.all(new, oldSelf.exists(old, old.name == new.name))", "a pool's sandbox class is immutable"))
)
_V1_POOL = record(
    "replicas",
    "workerImage",
    "sandboxClasses",
    replicas=_REPLICAS,
    workerImage=_IMAGE,
    sandboxClasses=about("Exactly one sandbox class, fixed for the pool's life.", _V1_CLASSES),
    template=about(
        "Where workers run, and with what.",
        record(
            **_PLACEMENT,
            labels=about("Extra labels for the worker pods.", map_of(_LABEL_VALUE) | _POD_KEYS),
            annotations=about("Extra annotations for the worker pods.", STRING_MAP | _POD_KEYS),
            serviceAccountName=about("The ServiceAccount of the worker pods.", TEXT),
        ),
    ),
)
_CONDITION = standard_condition(default="")
_RESOLVED_CLASS = record(
    "name", name=_CLASS, configRef=_CONFIG_REF, pendingConfigRef=_CONFIG_REF, conditions=keyed_by("type", _CONDITION)
)
_V1_STATUS = record(
    **_COUNTERS,
    sandboxClasses=about(
        "The config that each class resolved to.", keyed_by("name", _RESOLVED_CLASS) | {"maxItems": 1}
    ),
)
_SHORT_NAME = rules(("size(self.metadata.name) < 64", "a pool's name can have at most 63 characters"))

_VERSION = record(
    "name",
    name=TEXT | {"maxLength": 63, "pattern": f"^{DNS_LABEL}$"},
    state=one_of("Enabled", "Disabled", default="Enabled"),
    assets=_assets(TEXT | {"maxLength": 2048}),
)
_V1_CONFIG = record(
    "versions",
    "defaultVersion",
    sandboxClass=_DEFAULTED_CLASS,
    versions=about("Named sets of binaries.", keyed_by("name", _VERSION) | {"minItems": 1, "maxItems": 16}),
    defaultVersion=about("The version that new sandboxes get.", TEXT | {"maxLength": 63}),
) | rules(
    ("self.defaultVersion in self.versions.map(v, v.name)", "defaultVersion is not the name of any of the versions"),
    (
        "self.versions.all(v, v.name != self.defaultVersion || !has(v.state) || v.state != 'Disabled')",
        "defaultVersion names a Disabled version",
    ),
)

V1 = [
    _worker_pool(
        "ate.dev/v1",
        record("spec", spec=_V1_POOL, status=_V1_STATUS) | _SHORT_NAME,
        column("SandboxConfig", ".status.sandboxClasses[*].configRef.name"),
        column("Resolved", '.status.sandboxClasses[*].conditions[?(@.type=="Resolved")].status'),
    ),
    _sandbox_config("ate.dev/v1", _V1_CONFIG, column("Default", ".spec.defaultVersion")),
    V1_DRIVER_CONFIG,
]
