"""Warns of taints that keep Substrate's node agent, atelet, off a node."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..common.model import Manifest
from ..common.text import listed
from ..common.values import dig
from ..entry.task import Task
from ..kinds.core.apis import DAEMON_SET
from ..kinds.substrate.pool_advice import SYSTEM_NAMESPACE
from ..kinds.substrate.pool_spec import CLASS_KEY
from ..kinds.substrate.scheduling import BUILT_IN_TAINTS, tolerates
from .access import list_if_allowed
from .claims import taint_text


def warn_of_taints(task: Task, taints_by_node: Mapping[str, Sequence[Manifest]]) -> None:
    suspects: dict[str, tuple[Manifest, list[str]]] = {}
    for node, taints in taints_by_node.items():
        for taint in taints:
            if taint["effect"] != "PreferNoSchedule" and not taint["key"].startswith(BUILT_IN_TAINTS):
                suspects.setdefault(taint_text(taint), (taint, []))[1].append(node)
    tolerations = _tolerations(task) if suspects else ()
    for text, (taint, nodes) in suspects.items():
        if not tolerates(tolerations, taint):
            task.warn(
                f"Substrate's atelet does not tolerate the taint {text} of {listed(nodes)}, so workers there can look "
                f"ready and run no actor. Add the toleration to the atelet DaemonSet, or use the taint key {CLASS_KEY}."
            )


def _tolerations(task: Task) -> Sequence[Manifest]:
    """Those of the cluster's own atelet where we may look, and else those that Substrate ships it with."""
    daemon_sets = list_if_allowed(task.client, DAEMON_SET, SYSTEM_NAMESPACE) or ()
    pods = [item["spec"]["template"]["spec"] for item in daemon_sets if "atelet" in item["metadata"]["name"]]
    if not pods:
        return [{"key": CLASS_KEY, "operator": "Exists"}]
    return [toleration for pod in pods for toleration in dig(pod, "tolerations", default=())]
