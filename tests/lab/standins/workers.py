"""The Deployment that each generation of Substrate's controller makes for a WorkerPool."""

from enum import IntEnum

from .loop import owner_reference, without_empty

POOL_LABEL = "ate.dev/worker-pool"
CLASS_KEY = "ate.dev/sandboxClass"
ACCOUNT = "ateworker"

_CAPABILITIES = ["NET_ADMIN", "SYS_ADMIN", "SYS_CHROOT", "SYS_PTRACE", "SETUID", "SETGID", "SETPCAP"]
_CAPABILITIES += ["DAC_OVERRIDE", "FOWNER", "CHOWN", "MKNOD", "NET_RAW", "SETFCAP"]
_ROOT = {"runAsUser": 0, "runAsGroup": 0}


class Generation(IntEnum):
    EARLY = 1
    BASELINE = 2
    WORKER_IMAGE = 3
    CLASSES = 4  # v1 too: its controller behaves alike.


def schema_fields(crd, part):
    version = next(version for version in crd["spec"]["versions"] if version["storage"])
    return version["schema"]["openAPIV3Schema"].get("properties", {}).get(part, {}).get("properties", {})


def generation_of(crd):
    """The controller that was released with this CRD."""
    if "sandboxClasses" in schema_fields(crd, "spec"):
        return Generation.CLASSES
    if "workerImage" in schema_fields(crd, "spec"):
        return Generation.WORKER_IMAGE
    return Generation.BASELINE if "readyReplicas" in schema_fields(crd, "status") else Generation.EARLY


def sandbox_class(pool):
    classes = pool["spec"].get("sandboxClasses")
    return classes[0]["name"] if classes else pool["spec"].get("sandboxClass", "gvisor")


def deployment(pool, generation):
    name, template = pool["metadata"]["name"], pool["spec"].get("template", {})
    metadata = {"labels": {**template.get("labels", {}), POOL_LABEL: name}, "annotations": template.get("annotations")}
    spec = {
        "replicas": pool["spec"]["replicas"],
        "selector": {"matchLabels": {POOL_LABEL: name}},
        "template": {"metadata": without_empty(metadata), "spec": _pod(pool, generation)},
    }
    if generation is Generation.CLASSES:
        spec["strategy"] = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": "10%"}}
        spec["progressDeadlineSeconds"] = 4800
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {
            "name": f"{name}-deployment" if generation is Generation.EARLY else name,
            "namespace": pool["metadata"]["namespace"],
            "ownerReferences": [owner_reference(pool)],
        },
        "spec": spec,
    }


def _pod(pool, generation):
    template, class_name = pool["spec"].get("template", {}), sandbox_class(pool)
    microvm, late = class_name == "microvm", generation is Generation.CLASSES
    resources = {side: dict(template.get("resources", {}).get(side, {})) for side in ("limits", "requests")}
    selector, tolerations = dict(template.get("nodeSelector", {})), list(template.get("tolerations", []))
    host_paths = {"run-ateom": ("/var/lib/ate" if late else "/var/lib/ateom-gvisor", "DirectoryOrCreate")}

    if microvm and generation <= Generation.BASELINE:
        selector[CLASS_KEY] = "microvm"
        host_paths["dev-kvm"] = ("/dev/kvm", "CharDevice")
    elif microvm:
        resources["limits"]["ate.dev/kvm"] = "1"
        host_paths["dev-net-tun"] = ("/dev/net/tun", "CharDevice")
    if microvm or late:
        tolerations.append({"key": CLASS_KEY, "operator": "Equal", "value": class_name, "effect": "NoSchedule"})
    if generation is Generation.BASELINE and str(resources["limits"].get("nvidia.com/gpu", 0)) != "0":
        host_paths["nvidia-toolkit"] = ("/usr/local/nvidia/toolkit", "Directory")

    container = {
        "name": "worker" if late else "ateom",
        "image": pool["spec"].get("workerImage") or pool["spec"].get("ateomImage"),
        "resources": without_empty(resources),
        "securityContext": _security(generation, microvm),
        "volumeMounts": [{"name": name, "mountPath": path} for name, (path, _) in host_paths.items()],
        "readinessProbe": late and {"httpGet": {"path": "/readyz", "port": 8080}},
    }
    pod = {
        "containers": [without_empty(container)],
        "volumes": [
            {"name": name, "hostPath": {"path": path, "type": kind}} for name, (path, kind) in host_paths.items()
        ],
        "nodeSelector": selector,
        "tolerations": tolerations,
        "priorityClassName": template.get("priorityClassName"),
        "serviceAccountName": late and template.get("serviceAccountName", ACCOUNT),
        "securityContext": _ROOT,
        "terminationGracePeriodSeconds": 30 if generation is Generation.EARLY else 3600,
    }
    return {**without_empty(pod), "affinity": without_empty({"nodeAffinity": template.get("nodeAffinity")})}


def _security(generation, microvm):
    if generation is Generation.EARLY or (microvm and generation is Generation.BASELINE):
        return {**_ROOT, "privileged": True}
    context = {
        **_ROOT,
        "privileged": False,
        "capabilities": {"add": _CAPABILITIES, "drop": ["ALL"]},
        "appArmorProfile": {"type": "Unconfined"},
    }
    return {**context, "seccompProfile": {"type": "Unconfined"}} if generation is Generation.CLASSES else context
