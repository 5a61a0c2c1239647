"""ComputeDomain and ComputeDomainClique of NVIDIA's DRA driver, as of its release 0.4."""

from __future__ import annotations

from .schema import INTEGER, STATUS, STRING, Schema, about, define, keyed_by, one_of, record, rules

_API_VERSION = "resource.nvidia.com/v1beta1"
_READINESS = one_of("Ready", "NotReady", default="NotReady")


def _members(node_field: str) -> Schema:
    fields = {
        node_field: about("The daemon's node.", STRING),
        "ipAddress": about("The address of the daemon's pod.", STRING),
        "cliqueID": about("The node's NVLink partition; empty without a fabric.", STRING),
        "index": about("The daemon's number within its partition.", INTEGER),
        "status": about("Whether the node's own IMEX answers.", _READINESS),
    }
    return keyed_by(node_field, record(node_field, "ipAddress", "cliqueID", **fields))


_CHANNEL = record(
    "resourceClaimTemplate",
    resourceClaimTemplate=about("The template to create, for workloads to claim.", record("name", name=STRING)),
    allocationMode=about("One IMEX channel per claim, or all of them.", one_of("All", "Single", default="Single")),
)
_SPEC = record(
    "channel",
    channel=_CHANNEL,
    numNodes=about("Nodes needed for the status Ready. It reserves none.", INTEGER | {"minimum": 0, "default": 0}),
) | rules(("oldSelf == self", "a ComputeDomain's spec is immutable"))
_STATUS = record(
    "status", status=about("A hint only: it can be Ready with no nodes.", _READINESS), nodes=_members("name")
)

CRDS = [
    define(
        _API_VERSION,
        "ComputeDomain",
        "Lets one workload's pods share GPU memory across nodes.",
        record(spec=_SPEC, status=_STATUS),
        subresources=STATUS,
    ),
    define(
        _API_VERSION,
        "ComputeDomainClique",
        "The daemons of one ComputeDomain in one NVLink partition. They write it themselves.",
        record(daemons=_members("nodeName")),
    ),
]
