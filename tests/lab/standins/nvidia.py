"""NVIDIA's compute domain controller and its daemons. `join` and `leave` play the kubelet plugin."""

import itertools
import time

from ..api import identity
from ..errors import ApiError
from .loop import StandIn, is_deleted, is_pod_ready, owner_reference, without_empty

DRIVER_NAMESPACE = "dra-driver-nvidia-gpu"
DOMAIN = "resource.nvidia.com/computeDomain"  # Both a label and the finalizer.
CLIQUE_LABEL = "nvidia.com/gpu.clique"
CLIQUE = "00000000-0000-4000-8000-000000000000.1"

_API_VERSION = "resource.nvidia.com/v1beta1"
_TEMPLATE = ("resource.k8s.io/v1", "ResourceClaimTemplate")
_LAG_SECONDS = 0.5  # Upstream copies the daemons' entries every 2 s.


def join(api, domain, node, clique=CLIQUE):
    """A workload of `domain` lands on `node`, so a daemon starts there. `clique=None` is a node with no fabric."""
    labels = {DOMAIN: domain["metadata"]["uid"], CLIQUE_LABEL: clique}
    api.patch("v1", "Node", node, patch={"metadata": {"labels": labels}})


def leave(api, node):
    api.patch("v1", "Node", node, patch={"metadata": {"labels": {DOMAIN: None}}})


def daemon_name(domain):
    """The domain's DaemonSet in DRIVER_NAMESPACE; the names of its pods start with this."""
    return f"computedomain-daemon-{domain['metadata']['uid']}"


class Nvidia(StandIn):
    kinds = (("v1", "Pod"), ("apps/v1", "DaemonSet"))
    groups = ("resource.nvidia.com",)

    def __init__(self, loop):
        super().__init__(loop)
        self._members = {}  # Domain UID: its entries by node
        self._next_copy = {}

    def start(self):
        self.api.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": DRIVER_NAMESPACE}})

    def keys(self, obj):
        uid = obj["metadata"].get("labels", {}).get(DOMAIN)
        if obj["kind"] == "ComputeDomain":
            return [identity(obj)[2:]]
        domains = self.loop.list("ComputeDomain") if uid else []
        return [identity(domain)[2:] for domain in domains if domain["metadata"]["uid"] == uid]

    def reconcile(self, name, namespace):
        domain = self.loop.get("ComputeDomain", name, namespace)
        if not domain or "spec" not in domain or self.has_fault(domain, "paused"):
            return
        uid = domain["metadata"]["uid"]
        if is_deleted(domain):
            self._finalize(domain)
            return
        domain = self.set_finalizer(domain, DOMAIN, True)
        if not self.loop.get("DaemonSet", daemon_name(domain), DRIVER_NAMESPACE):
            self.api.apply(_daemon_set(domain))
        self._make_template(domain)

        pods = {
            pod["spec"]["nodeName"]: pod
            for pod in self.loop.list("Pod", DRIVER_NAMESPACE)
            if pod["metadata"].get("labels", {}).get(DOMAIN) == uid and "podIP" in pod["status"]
        }
        old = self._members.get(uid, {})
        if time.monotonic() >= self._next_copy.get(uid, 0):
            self._members[uid] = self._entries(old, pods)
            self._write_cliques(uid, pods)
        members = self._members[uid]
        if members != old:
            self._next_copy[uid] = time.monotonic() + _LAG_SECONDS
        if time.monotonic() < self._next_copy.get(uid, 0):
            self.loop.schedule(self, (name, namespace), _LAG_SECONDS)
        self._report(domain, old, members)

    def _report(self, domain, old, members):
        wanted = domain["spec"].get("numNodes", 0)
        ready = _count_ready(members) == len(members) >= wanted
        if _count_ready(old) < _count_ready(members) == wanted == len(old):
            # The flicker: a second code path counts ready pods, and says Ready before the entries do.
            for verdict in ("Ready", "NotReady"):
                domain = self.set_status(domain, {"status": verdict, "nodes": list(old.values())})
        nodes = without_empty({"nodes": list(members.values())})
        self.set_status(domain, {"status": "Ready" if ready else "NotReady", **nodes})

    def _entries(self, old, pods):
        """A daemon joins NotReady, at the lowest free index of its clique."""
        entries = {
            node: {**entry, "status": "Ready" if is_pod_ready(pods[node]) else "NotReady"}
            for node, entry in old.items()
            if node in pods
        }
        for node in sorted(set(pods) - set(old)):
            clique = self.api.get("v1", "Node", node)["metadata"]["labels"].get(CLIQUE_LABEL, "")
            taken = {entry["index"] for entry in entries.values() if entry["cliqueID"] == clique}
            index = next(number for number in itertools.count() if number not in taken) if clique else -1
            address = pods[node]["status"]["podIP"]
            entries[node] = {
                "name": node,
                "ipAddress": address,
                "cliqueID": clique,
                "index": index,
                "status": "NotReady",
            }
        return entries

    def _write_cliques(self, uid, pods):
        if not self.loop.get("CustomResourceDefinition", "computedomaincliques.resource.nvidia.com"):
            return
        daemons = {}
        for entry in self._members[uid].values():
            if entry["cliqueID"]:
                fields = {key: value for key, value in entry.items() if key != "name"}
                daemons.setdefault(f"{uid}.{entry['cliqueID']}", []).append({"nodeName": entry["name"], **fields})
        for clique in self.loop.list("ComputeDomainClique", DRIVER_NAMESPACE):
            name = clique["metadata"]["name"]
            if name.startswith(uid) and clique.get("daemons", []) != daemons.get(name, []):
                self.patch(clique, {"daemons": daemons.get(name)})  # Also prunes what was written by hand.
        for name, entries in daemons.items():
            metadata = {
                "name": name,
                "namespace": DRIVER_NAMESPACE,
                "labels": {DOMAIN: uid, f"{DOMAIN}.cliqueID": entries[0]["cliqueID"]},
                "ownerReferences": [owner_reference(pods[each["nodeName"]], controller=False) for each in entries],
            }
            clique = {"apiVersion": _API_VERSION, "kind": "ComputeDomainClique", "metadata": metadata}
            self.api.apply({**clique, "daemons": entries}, manager="compute-domain-daemon")

    def _make_template(self, domain):
        """A name that is taken or unusable shows nowhere: upstream only logs it, and tries again."""
        name, namespace = domain["spec"]["channel"]["resourceClaimTemplate"]["name"], domain["metadata"]["namespace"]
        existing = name and self.api.find(*_TEMPLATE, name, namespace)
        if existing and existing["metadata"].get("labels", {}).get(DOMAIN) != domain["metadata"]["uid"]:
            self.loop.schedule(self, identity(domain)[2:], 2)
        elif name and not existing:
            request = {"name": "channel", "exactly": {"deviceClassName": "compute-domain-default-channel.nvidia.com"}}
            metadata = {"name": name, "namespace": namespace, "labels": {DOMAIN: domain["metadata"]["uid"]}}
            metadata["finalizers"] = [DOMAIN]  # Removed only when the domain is deleted.
            template = {"apiVersion": _TEMPLATE[0], "kind": _TEMPLATE[1], "metadata": metadata}
            try:
                self.api.create({**template, "spec": {"spec": {"devices": {"requests": [request]}}}})
            except ApiError as error:
                if error.status != 422:
                    raise

    def _finalize(self, domain):
        ours = f"{DOMAIN}={domain['metadata']['uid']}"
        for template in self.api.list(*_TEMPLATE, domain["metadata"]["namespace"], labels=ours):
            self.api.delete(*identity(template))
            self.api.patch(*identity(template), {"metadata": {"finalizers": None}})
        self.api.delete("apps/v1", "DaemonSet", daemon_name(domain), DRIVER_NAMESPACE)
        for node in self.api.list("v1", "Node", labels=ours):
            leave(self.api, node["metadata"]["name"])
        self.set_finalizer(domain, DOMAIN, False)


def _count_ready(entries):
    return sum(entry["status"] == "Ready" for entry in entries.values())


def _daemon_set(domain):
    labels = {DOMAIN: domain["metadata"]["uid"]}
    pod = {
        "containers": [{"name": "compute-domain-daemon", "image": "registry.example.com/dra-driver-nvidia-gpu:lab"}],
        "nodeSelector": labels,
        "tolerations": [{"operator": "Exists"}],
    }
    return {
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"name": daemon_name(domain), "namespace": DRIVER_NAMESPACE, "labels": labels},
        "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}},
    }
