"""What the pods of Fluid's and NVIDIA's charts write once they run: CSINodes, the webhook's CA, and ResourceSlices."""

from .loop import StandIn, is_deleted, is_pod_ready

_WEBHOOKS = ("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration")
_WEBHOOK = "fluid-pod-admission-webhook"


class ChartPods(StandIn):
    kinds = (("v1", "Pod"), _WEBHOOKS)

    def keys(self, obj):
        pods = [obj] if obj["kind"] == "Pod" else self.loop.list("Pod")
        return [(pod["metadata"]["name"], pod["metadata"]["namespace"]) for pod in pods if self._work_of(pod)]

    def _work_of(self, pod):
        name = pod["metadata"]["name"]
        if name.startswith("csi-nodeplugin-fluid-"):
            return self._register_driver
        if name.startswith("fluid-webhook-"):
            return self._write_ca
        return (
            self._publish_slice
            if any(each["name"] == "compute-domains" for each in pod["spec"]["containers"])
            else None
        )

    def reconcile(self, name, namespace):
        pod = self.loop.get("Pod", name, namespace)
        if pod and is_pod_ready(pod) and not is_deleted(pod) and not self.has_fault(pod, "paused"):
            self._work_of(pod)(pod)

    def _register_driver(self, pod):
        node = pod["spec"]["nodeName"]
        spec = {"drivers": [{"name": "fuse.csi.fluid.io", "nodeID": node}]}
        self.api.apply({"apiVersion": "storage.k8s.io/v1", "kind": "CSINode", "metadata": {"name": node}, "spec": spec})

    def _write_ca(self, pod):
        config = self.loop.get(_WEBHOOKS[1], _WEBHOOK)
        if config and any(each["clientConfig"].get("caBundle") == "Cg==" for each in config["webhooks"]):
            hooks = [
                {**each, "clientConfig": {**each["clientConfig"], "caBundle": "Q0EK"}} for each in config["webhooks"]
            ]
            self.patch(config, {"webhooks": hooks})

    def _publish_slice(self, pod):
        node = pod["spec"]["nodeName"]
        metadata = {"name": f"{node}-compute-domain.nvidia.com"}
        pool = {"name": node, "generation": 1, "resourceSliceCount": 1}
        spec = {"driver": "compute-domain.nvidia.com", "nodeName": node, "pool": pool}
        self.api.apply(
            {"apiVersion": "resource.k8s.io/v1", "kind": "ResourceSlice", "metadata": metadata, "spec": spec}
        )


class EngineStarter(StandIn):
    """Fluid's chart leaves an engine's controller at 0 replicas, and Fluid starts it for a new Runtime."""

    groups = ("data.fluid.io",)

    def keys(self, obj):
        is_new = obj["kind"].endswith("Runtime") and not obj.get("status")
        return [(f"{obj['kind'].lower()}-controller",)] if is_new else []

    def reconcile(self, name):
        for deployment in self.api.list("apps/v1", "Deployment", fields=f"metadata.name={name}"):
            is_helms = "meta.helm.sh/release-name" in deployment["metadata"].get("annotations", {})
            if is_helms and not deployment["spec"]["replicas"]:
                self.patch(deployment, {"spec": {"replicas": 1}})
