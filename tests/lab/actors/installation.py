"""What a client finds in a cluster on its way to Substrate's API."""

import contextlib

from ..api import eventually, identity
from ..errors import ApiError, LabError
from ..standins.loop import is_pod_ready
from .port_forward import PortForwarder

SYSTEM = "ate-system"
SERVER_NAME = "api.ate-system.svc"
_SIGNER = "servicedns.podcert.ate.dev/identity"


@contextlib.contextmanager
def published(lab, port):
    """Makes a port on loopback the Service ate-system/api, with the lab's CA as its trust bundle."""
    api, nodes = lab.api, lab.api.list("v1", "Node")
    if not nodes:
        raise LabError("The actor API needs a node for its pod.")
    node = nodes[-1]["metadata"]["name"]
    address = next(each["address"] for each in nodes[-1]["status"]["addresses"] if each["type"] == "InternalIP")
    with PortForwarder(address, lab.plane.authority.issue("kubelet"), port) as kubelet, contextlib.ExitStack() as stack:
        _set_kubelet_port(api, node, kubelet.server_address[1])
        stack.callback(_set_kubelet_port, api, node, nodes[-1]["status"]["daemonEndpoints"]["kubeletEndpoint"]["Port"])
        api.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": SYSTEM}})
        for obj in _objects(lab, node, port):
            api.create(obj)
            stack.callback(api.delete, *identity(obj), gracePeriodSeconds=0)
        eventually(lambda: is_pod_ready(api.get("v1", "Pod", "ate-api-server", SYSTEM)), "the actor API's pod")
        yield


def _set_kubelet_port(api, node, port):
    """The port that was there may serve logs."""
    status = {"daemonEndpoints": {"kubeletEndpoint": {"Port": port}}}
    with contextlib.suppress(ApiError):  # A test may have deleted the node.
        api.patch("v1", "Node", node, patch={"status": status}, subresource="status")


def _objects(lab, node, port):
    def namespaced(kind, name, spec=None, **metadata):
        obj = {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": SYSTEM, **metadata}}
        return {**obj, "spec": spec} if spec else obj

    labels = {"app": "ate-api-server"}
    container = {"name": "api", "image": "registry.example.com/ateapi:v1"}
    mirror = {"kubernetes.io/config.mirror": "lab"}  # So that a drain leaves it alone.
    service = {"clusterIP": "None", "selector": labels, "ports": [{"port": 443, "targetPort": port}]}
    pod = {"nodeName": node, "containers": [container]}
    versions = [each["groupVersion"] for each in lab.api.request("GET", "/apis/certificates.k8s.io")["versions"]]
    return [
        namespaced("ServiceAccount", "ate-client"),
        namespaced("Service", "api", service),
        namespaced("Pod", "ate-api-server", pod, labels=labels, annotations=mirror),
        {
            "apiVersion": next((version for version in versions if version.endswith("v1beta1")), versions[0]),
            "kind": "ClusterTrustBundle",
            "metadata": {"name": f"{_SIGNER.replace('/', ':')}:lab", "labels": {"podcert.ate.dev/canarying": "live"}},
            "spec": {"signerName": _SIGNER, "trustBundle": lab.ca_file.read_text()},
        },
    ]
