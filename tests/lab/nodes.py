"""Node objects, as a kubelet would register them."""

import hashlib
import uuid

_ALLOCATABLE = {"cpu": "64", "memory": "256Gi", "ephemeral-storage": "1Ti", "pods": "250"}
_SINCE = "2026-01-01T00:00:00Z"
_CALM = {
    "MemoryPressure": "KubeletHasSufficientMemory",
    "DiskPressure": "KubeletHasNoDiskPressure",
    "PIDPressure": "KubeletHasSufficientPID",
}

# Hardware only. Labels and taints are what a playbook is there to set.
FLEET = {
    "node-1": {},
    "node-2": {},
    "kvm-1": {"ate.dev/kvm": "1000"},
    "gpu-1": {"nvidia.com/gpu": "8"},
}


def fleet(labelled=False):
    """The default nodes; `labelled` as a run of the node_labels role would leave the one with KVM."""
    labels = {"kvm-1": {"ate.dev/sandboxClass": "microvm"}} if labelled else {}
    return [node(name, labels.get(name), allocatable=hardware) for name, hardware in FLEET.items()]


def node(name, labels=None, taints=None, allocatable=None, ready=True, unschedulable=False, realistic=False):
    """`allocatable` overrides single resources. `realistic` adds the 12 KB of status that a real node carries."""
    resources = {**_ALLOCATABLE, **{key: str(value) for key, value in (allocatable or {}).items()}}
    digest = hashlib.sha256(name.encode()).digest()
    status = {
        "capacity": resources,
        "allocatable": resources,
        "conditions": [_condition("Ready", ready, "KubeletReady" if ready else "KubeletNotReady")],
        "addresses": [
            {"type": "InternalIP", "address": "127.{}.{}.{}".format(*(1 + byte % 254 for byte in digest[:3]))},
            {"type": "Hostname", "address": name},
        ],
        "nodeInfo": {
            "architecture": "amd64",
            "operatingSystem": "linux",
            "osImage": "Simulated Linux",
            "kernelVersion": "6.12.0",
            "kubeletVersion": "v1.34.0",
            "containerRuntimeVersion": "containerd://2.1.0",
            "machineID": digest[:16].hex(),
            "systemUUID": str(uuid.UUID(bytes=digest[16:])),
        },
    }
    if realistic:
        status["conditions"] += [_condition(kind, False, reason) for kind, reason in _CALM.items()]
        status["images"] = [_image(number) for number in range(50)]
    own_labels = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
    # The node lifecycle controller would add this taint, and the lab runs none.
    not_ready = [] if ready else [{"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}]
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {**own_labels, **(labels or {})}},
        "spec": {"taints": [*(taints or []), *not_ready], "unschedulable": unschedulable},
        "status": status,
    }


def _condition(kind, holds, reason):
    times = {"lastHeartbeatTime": _SINCE, "lastTransitionTime": _SINCE}
    return {"type": kind, "status": str(holds), "reason": reason, "message": reason, **times}


def _image(number):
    name = f"registry.example.com/platform/service-{number}"
    digest = hashlib.sha256(name.encode()).hexdigest()
    return {"names": [f"{name}@sha256:{digest}", f"{name}:v1.{number}.0"], "sizeBytes": 50_000_000 + number}
