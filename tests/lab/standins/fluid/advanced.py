"""The controller of AdvancedStatefulSet, which CacheRuntime uses in place of StatefulSet."""

import hashlib
import json

from ...api import identity
from ..loop import StandIn, is_deleted, is_pod_ready, owner_reference
from .workloads import ADVANCED

_KIND = ADVANCED[1]
_REVISION = "controller-revision-hash"


class AdvancedStatefulSets(StandIn):
    kinds = (("v1", "Pod"),)
    groups = ("workload.fluid.io",)

    def keys(self, obj):
        names = [obj["metadata"]["name"]] if obj["kind"] == _KIND else _owners(obj)
        return [(name, obj["metadata"]["namespace"]) for name in names]

    def reconcile(self, name, namespace):
        owner = self.loop.get(_KIND, name, namespace)
        if not owner or is_deleted(owner):
            return
        template = owner["spec"]["template"]
        revision = hashlib.sha256(json.dumps(template, sort_keys=True).encode()).hexdigest()[:10]
        pods = {pod["metadata"]["name"]: pod for pod in self.loop.list("Pod", namespace) if name in _owners(pod)}
        wanted = {f"{name}-{ordinal}" for ordinal in range(owner["spec"].get("replicas", 1))}
        ready = {key for key, pod in pods.items() if is_pod_ready(pod) and not is_deleted(pod)}
        updated = {key for key, pod in pods.items() if pod["metadata"]["labels"][_REVISION] == revision}

        for missing in wanted - set(pods):
            labels = {**template["metadata"]["labels"], _REVISION: revision}
            metadata = {"name": missing, "namespace": namespace, "labels": labels}
            metadata["ownerReferences"] = [owner_reference(owner)]
            self.api.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]})
        next_to_update = sorted(wanted - updated)[-1:] if wanted <= ready else []
        for doomed in [*(set(pods) - wanted), *next_to_update]:
            if not is_deleted(pods[doomed]):
                self.api.delete(*identity(pods[doomed]), preconditions={"uid": pods[doomed]["metadata"]["uid"]})

        numbers = {"replicas": pods, "currentReplicas": pods, "updatedReplicas": updated}
        numbers.update(readyReplicas=ready, availableReplicas=ready)
        status = {field: len(members) for field, members in numbers.items()}
        self.set_status(owner, {**status, "observedGeneration": owner["metadata"]["generation"]})


def _owners(pod):
    return [owner["name"] for owner in pod["metadata"].get("ownerReferences", []) if owner["kind"] == _KIND]
