"""Describes a change of labels and taints, or a drain, to the guard."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..cluster.api_errors import ApiError
from ..common.errors import refuse_errors
from ..common.model import Finding, Manifest, Ref
from ..common.text import listed
from ..common.values import dig, is_terminating
from ..entry.task import Task
from ..kinds.base import NodeChange
from ..kinds.core.eviction import is_daemon
from ..kinds.substrate.scheduling import meets_affinity, tolerates, unmet_selector
from ..reconcile.guard import review_nodes
from ..reconcile.outcome import warn_of
from .access import pods_on
from .ownership import NodePlan


def approve(task: Task, nodes: Sequence[Manifest], findings: Iterable[Finding]) -> None:
    """Refuse errors. Warnings are also printed now, since Ansible shows them only when the task has ended."""
    subject = listed(map(Ref.of, nodes), 3)
    findings = [replace(item, object=item.object or subject) for item in findings]
    refuse_errors(findings)
    known = len(task.warnings)
    warn_of(task, findings)
    for warning in () if task.check_mode else task.warnings[known:]:
        task.progress(warning)


def guard_plans(task: Task, plans: Iterable[NodePlan]) -> None:
    plans = [plan for plan in plans if plan.before != plan.after]
    if not plans:
        return
    change = NodeChange([plan.node for plan in plans], [plan.node_after for plan in plans])
    narrowed = {plan.name: plan for plan in plans if _narrows(plan)}
    try:
        pods = [pod for pod in pods_on(task.client, narrowed) if not is_terminating(pod)]
    except ApiError as error:
        if error.code != 403:
            raise
        pods, change = [], change._replace(evicts_unseen=any(map(_evicting_taints, narrowed.values())))
    evicted, displaced = [], []
    for pod in pods:
        plan = narrowed[pod["spec"]["nodeName"]]
        unselected = _selects(pod, plan.node) and not _selects(pod, plan.node_after)
        if _is_evicted(pod, plan) or (unselected and is_daemon(pod)):
            evicted.append(pod)
        elif unselected:
            displaced.append(pod)
    approve(task, change.before, review_nodes(task, change._replace(evicted=evicted, displaced=displaced)))


def _narrows(plan: NodePlan) -> bool:
    """Most changes only add labels, and need not read any pod."""
    return bool(_evicting_taints(plan) or plan.changes("labels").keys() & plan.before["labels"].keys())


def _evicting_taints(plan: NodePlan) -> list[Manifest]:
    return [taint for taint in plan.new_taints if taint["effect"] == "NoExecute"]


def _is_evicted(pod: Manifest, plan: NodePlan) -> bool:
    """A toleration with tolerationSeconds only puts the eviction off."""
    lasting = [item for item in pod["spec"].get("tolerations", ()) if dig(item, "tolerationSeconds") is None]
    return not all(tolerates(lasting, taint) for taint in _evicting_taints(plan))


def _selects(pod: Manifest, node: Manifest) -> bool:
    return not unmet_selector(pod["spec"], node) and meets_affinity(pod["spec"], node)
