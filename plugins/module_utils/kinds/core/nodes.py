"""Which pods are hit when a Node is deleted, or gets other labels or taints."""

from __future__ import annotations

from collections.abc import Iterable

from ...common.model import Manifest
from ...common.values import dig, is_terminating
from ...common.world import Query, Unreadable, World
from ..base import NodeChange
from ..substrate.scheduling import meets_affinity, tolerates, unmet_selector
from .apis import POD
from .eviction import is_daemon, is_evictable


def node_change(before: Manifest, after: Manifest | None, world: World) -> NodeChange | None:
    """None for a change that means nothing to pods."""
    if after and (_labels(before), _taints(before)) == (_labels(after), _taints(after)):
        return None
    change = NodeChange([before], [after] if after else [])
    evicting = [taint for taint in _taints(after) if taint["effect"] == "NoExecute" and taint not in _taints(before)]
    if after and not evicting and _labels(before).items() <= _labels(after).items():
        return change  # Most changes only add labels, and need not read any pod.
    try:
        found = world.select(Query(POD, fields=(("spec.nodeName", before["metadata"]["name"]),), whole=True))
    except Unreadable:
        return change._replace(evicts_unseen=bool(evicting) or not after)
    evicted, displaced = [], []
    for pod in (pod for pod in found if is_evictable(pod) and not is_terminating(pod)):
        unselected = after and _selects(pod, before) and not _selects(pod, after)
        if not after or not _outlasts(pod, evicting) or (unselected and is_daemon(pod)):
            evicted.append(pod)
        elif unselected:
            displaced.append(pod)
    return change._replace(evicted=evicted, displaced=displaced)


def _labels(node: Manifest) -> dict[str, str]:
    return dict(dig(node, "metadata", "labels", default={}))


def _taints(node: Manifest | None) -> list[Manifest]:
    taints = dig(node, "spec", "taints", default=())
    return [{key: taint.get(key, "") for key in ("key", "value", "effect")} for taint in taints]


def _outlasts(pod: Manifest, taints: Iterable[Manifest]) -> bool:
    """A toleration with tolerationSeconds only puts the eviction off."""
    lasting = [item for item in pod["spec"].get("tolerations", ()) if "tolerationSeconds" not in item]
    return all(tolerates(lasting, taint) for taint in taints)


def _selects(pod: Manifest, node: Manifest) -> bool:
    return not unmet_selector(pod["spec"], node) and meets_affinity(pod["spec"], node)
