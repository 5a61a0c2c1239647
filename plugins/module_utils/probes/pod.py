"""A probe's pod. Its script prints lines of KEY=VALUE, which come back as the container's termination message."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Callable

from ..common.manifests import merge
from ..common.model import Cause, Manifest, Ref
from ..common.text import visible
from ..common.values import condition

#: Its value is the ID of the run that made the pod.
RUN_LABEL = "warmpool/probe"
CONTAINER = "probe"
#: The last line of a script that ran to its end.
_END = "end=true"

Report = Mapping[str, str]


@dataclass(frozen=True)
class ProbePod:
    target: Ref
    script: str
    #: The evidence in a report, or else why it proves nothing.
    judge: Callable[[Report], str | Cause]
    #: The node that it must run on, if any.
    node: str | None = None
    spec: Manifest = field(default_factory=dict)
    container: Manifest = field(default_factory=dict)

    @property
    def subject(self) -> str:
        return f"{self.target} on {self.node}" if self.node and self.target.kind != "Node" else str(self.target)

    def manifest(self, name: str, namespace: str, run_id: str, image: str, user: int, seconds: int) -> Manifest:
        """It meets the restricted Pod Security level, unless `user` is root."""
        amounts = {"cpu": "100m", "memory": "64Mi"}
        container = {
            "name": CONTAINER,
            "image": image,
            "command": ["sh", "-c", f"{{{self.script}echo {_END}\n}} | tee /dev/termination-log"],
            "resources": {"requests": {**amounts, "cpu": "10m"}, "limits": amounts},
            "securityContext": {
                "allowPrivilegeEscalation": False,
                "readOnlyRootFilesystem": True,
                "capabilities": {"drop": ["ALL"]},
            },
        }
        # No fsGroup: the kubelet would change the owner of every file in the volume.
        security = {"runAsUser": user, "runAsGroup": user, "runAsNonRoot": user != 0}
        spec = {
            "containers": [merge(container, self.container)],
            "restartPolicy": "Never",
            "activeDeadlineSeconds": seconds,
            "terminationGracePeriodSeconds": 1,
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "securityContext": {**security, "seccompProfile": {"type": "RuntimeDefault"}},
            **(_pinned(self.node) if self.node else {}),
            **self.spec,
        }
        metadata = {
            "name": name,
            "namespace": namespace,
            "labels": {RUN_LABEL: run_id},
            "annotations": {"sidecar.istio.io/inject": "false", "linkerd.io/inject": "disabled"},
        }
        return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def _pinned(node: str) -> Manifest:
    """Not by nodeName: behind the scheduler's back, the pod could take a GPU that another pod was just given."""
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
    return {"affinity": affinity, "tolerations": [{"operator": "Exists"}]}


def parse_report(text: str) -> Report | None:
    """None unless the script ran to its end."""
    lines = text.strip().split("\n")
    pairs = (line.partition("=") for line in lines)
    return {key: visible(value.strip()) for key, _, value in pairs} if lines[-1] == _END else None


def node_not_ready(node: Manifest) -> Cause | None:
    """A pod there would neither run nor go away."""
    if condition(node, "Ready").get("status") == "True":
        return None
    return Cause("NodeNotReady", str(Ref.of(node)), "it is not Ready", "repair the node, or remove it")
