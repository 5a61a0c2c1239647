"""The Helm chart of NVIDIA's DRA driver."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...common.model import Finding, Manifest, Ref
from ...common.values import dig
from ...common.world import World
from ..installation import ControllerChart
from . import installation
from .domain import DOMAIN_KIND

#: Its numbering started again after 25.12, at 0.4.
_OLD_SERIES = "25."


class NvidiaChart(ControllerChart):
    checks = installation.CHECKS
    address = "oci://registry.k8s.io/dra-driver-nvidia/charts/dra-driver-nvidia-gpu"
    name = "dra-driver-nvidia-gpu"
    former_names = ("nvidia-dra-driver-gpu",)
    version = "0.4.0"
    release = name
    namespace = name
    namespace_value = "namespaceOverride"
    restart_effect = "no pod can start or stop with a claim on a node while its plugin is down"

    def workload(self, world: World) -> Manifest | None:
        return installation.kubelet_plugin(world)

    def users(self, world: World) -> list[Manifest]:
        claims = [
            claim
            for claim in installation.dra_objects("ResourceClaim", world)
            for result in dig(claim, "status", "allocation", "devices", "results", default=())[:1]
            if result["driver"].endswith(".nvidia.com")
        ]
        return [*world.list(DOMAIN_KIND.api), *claims]

    def needed_values(self, values: Manifest, world: World) -> Manifest:
        # By default the plugin restarts on all nodes at once.
        needed: Manifest = {"kubeletPlugin": {"updateStrategy": {"rollingUpdate": {"maxUnavailable": "25%"}}}}
        if not values.get("gpuResourcesEnabledOverride"):  # The chart's own defaults refuse to render.
            needed["resources"] = {"gpus": {"enabled": False}}
        if plugin := self.workload(world):  # The chart was renamed, and every upgrade without this renames its pods.
            needed["nameOverride"] = plugin["metadata"]["name"].removesuffix(installation.PLUGIN_SUFFIX)
        if any(dig(policy, "spec", "driver", "enabled", default=True) for policy in _operator("ClusterPolicy", world)):
            needed["nvidiaDriverRoot"] = "/run/nvidia/driver"
        return needed

    def objections(self, version: str, values: Manifest, installed: str | None, world: World) -> Iterator[Finding]:
        apis = installation.check_apis(world)
        if not apis.passed:
            yield Finding("", apis.message, apis.hint, reason="NotInstalled")
        for cluster in _operator("GPUCluster", world):
            message = f"the GPU Operator runs this driver, for {Ref.of(cluster)}"
            yield Finding("", message, "configure it there, and take nvidia out of the list", reason="Conflict")
        if installed and version.startswith(_OLD_SERIES) and not installed.startswith(_OLD_SERIES):
            message = f"{version} is older than {installed}, and the driver has no way back"
            yield Finding("version", message, "keep the newer one", reason="Incompatible")

    def unneeded_checks(self, values: Manifest) -> list[str]:
        has_domains = dig(values, "resources", "computeDomains", "enabled", default=True)
        return [] if has_domains else ["controller", "device_classes", "resource_slices"]


def _operator(kind: str, world: World) -> Sequence[Manifest]:
    """The GPU Operator's own objects."""
    served = world.served("nvidia.com", kind, ("v1", "v1beta1", "v1alpha1"))
    return world.list(served.api) if served else ()
