"""What goes with Kubernetes' own objects when they are deleted."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from ...common.model import Manifest, Ref
from ...common.text import counted, listed
from ...common.values import dig
from ...common.world import Unreadable, World
from ..base import Disruption
from .apis import POD

#: What Kubernetes itself puts into a namespace, by kind or by kind and name.
_AUTOMATIC = {"Event", "Endpoints", ("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt")}


def namespace_content(namespace: Manifest, world: World) -> Iterator[Manifest]:
    """What people have put there. Pods and the like are left to the owners that they go with."""
    apis = [api for api in world.deletable() if api.namespaced and api.kind not in _AUTOMATIC]
    for api in apis:
        is_custom = "." in api.group and not api.group.endswith(".k8s.io")
        with suppress(Unreadable):
            for obj in world.list(api, namespace["metadata"]["name"]):
                owned = obj["metadata"].get("ownerReferences") and not is_custom
                if not owned and (api.kind, obj["metadata"]["name"]) not in _AUTOMATIC:
                    yield {**obj, "apiVersion": api.api_version, "kind": api.kind}


def unseen_content(namespace: Manifest, world: World) -> Disruption | None:
    hidden = []
    for api in world.deletable():
        try:
            if api.namespaced and api.kind not in _AUTOMATIC:
                world.list(api, namespace["metadata"]["name"])
        except Unreadable:
            hidden.append(api.resource)
    return Disruption(f"deletes any {listed(hidden)} in it", "this user may not list them") if hidden else None


def lost_pods(obj: Manifest, world: World) -> Disruption | None:
    """For a Pod, or for a workload that runs some."""
    if obj["kind"] == POD.kind:
        pods = [obj]
    else:
        labels = dig(obj, "spec", "selector", "matchLabels")
        try:
            pods = list(world.list(POD, Ref.of(obj).namespace, labels))
        except Unreadable:
            return Disruption("ends its pods", "this user may not list them")
    running = sum(dig(pod, "status", "phase") == "Running" for pod in pods)
    return Disruption(f"ends {counted(running, 'running pod')}", "work in progress there is lost") if running else None


def lost_volume(claim: Manifest) -> Disruption | None:
    volume = dig(claim, "spec", "volumeName")
    return Disruption(f"releases the volume {volume}", "its data may be deleted") if volume else None
