"""Fluid's Helm chart."""

from __future__ import annotations

from collections.abc import Iterator

from ...common.model import Finding, Manifest, Ref
from ...common.text import listed
from ...common.values import dig
from ...common.world import World
from ..core.apis import DEPLOYMENT
from ..installation import ControllerChart
from . import installation
from .engines import DATASET, ENGINES


class FluidChart(ControllerChart):
    checks = installation.CHECKS
    address = "https://fluid-cloudnative.github.io/charts"
    name = "fluid"
    version = "1.0.8"
    release = "fluid"
    namespace = installation.NAMESPACE
    namespace_value = "namespace"
    restart_effect = "no pod can mount a Dataset on a node while its plugin is down"

    def workload(self, world: World) -> Manifest | None:
        return installation.dataset_controller(world)

    def users(self, world: World) -> list[Manifest]:
        return [obj for api in (DATASET, *(engine.api for engine in ENGINES.values())) for obj in world.list(api)]

    def needed_values(self, values: Manifest, world: World) -> Manifest:
        deployments = installation.installed(DEPLOYMENT, world)
        # An upgrade sets a controller that Fluid started on demand back to 0 replicas, and nothing starts it again.
        engines = {
            name: {"enabled": True}
            for name, engine in ENGINES.items()
            if dig(deployments, engine.controller, "spec", "replicas") or world.list(engine.api)
        }
        # The chart's Job replaces the CRDs whatever is stored in them. The role applies them after a check instead.
        return {"crdUpgrade": {"enabled": False}, **({"runtime": engines} if engines else {})}

    def objections(self, version: str, values: Manifest, installed: str | None, world: World) -> Iterator[Finding]:
        for name, engine in ENGINES.items():
            if (runtimes := world.list(engine.api)) and not dig(values, "runtime", name, "enabled"):
                message = f"Helm would stop {engine.controller}, which {listed(map(Ref.of, runtimes))} needs"
                yield Finding(f"values.runtime.{name}.enabled", message, "leave it out, or set it true", reason="InUse")

    def unneeded_checks(self, values: Manifest) -> list[str]:
        return [part for part in ("csi", "webhook") if dig(values, part, "enabled") is False]
