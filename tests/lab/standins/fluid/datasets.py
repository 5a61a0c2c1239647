"""Fluid's Dataset controller."""

from ..loop import is_deleted, owner_reference
from . import status
from .base import FluidController, StallError, claims, name_problem
from .engines import API_VERSION, origin_of

_FINALIZER = "fluid-dataset-controller-finalizer"


class Datasets(FluidController):
    kinds = (("v1", "Pod"),)

    def keys(self, obj):
        namespace = obj["metadata"].get("namespace")
        if obj["kind"] == "Pod":
            return [("Dataset", claim, namespace) for claim in claims(obj)]
        origin = origin_of(obj) if obj["kind"] == "Dataset" else None
        return [("Dataset", obj["metadata"]["name"], namespace), *([("Dataset", *origin)] if origin else [])]

    def sync(self, dataset):
        name, namespace = dataset["metadata"]["name"], dataset["metadata"]["namespace"]
        referrers = sorted(
            f"{other['metadata']['namespace']}/{other['metadata']['name']}"
            for other in self.loop.list("Dataset")
            if origin_of(other) == (name, namespace)
        )
        if is_deleted(dataset):
            self._finalize(dataset, referrers)
            return
        if problem := name_problem(dataset):
            raise StallError(f"Failed to create dataset because err: {problem}", "ErrorCreateDataset")
        dataset = self.set_finalizer(dataset, _FINALIZER, True)
        wanted = dict(dataset.get("status") or status.unbound_dataset(dataset), datasetRef=referrers)
        if not referrers:
            del wanted["datasetRef"]
        self.set_status(dataset, wanted)
        if origin_of(dataset) and not self.loop.get("ThinRuntime", name, namespace):
            metadata = {"name": name, "namespace": namespace, "ownerReferences": [owner_reference(dataset)]}
            self.api.create({"apiVersion": API_VERSION, "kind": "ThinRuntime", "metadata": metadata, "spec": {}})

    def _finalize(self, dataset, referrers):
        obstacles = [
            f"Pod {pod['metadata']['name']} in Namespace {pod['metadata']['namespace']}" for pod in self.users(dataset)
        ]
        obstacles += [f"Dataset {referrer}" for referrer in referrers]
        if obstacles:
            message = f"Failed to delete dataset because err: can not delete dataset because {obstacles[0]} is using it"
            raise StallError(message, "ErrorDeleteDataset")
        self.set_finalizer(dataset, _FINALIZER, False)
