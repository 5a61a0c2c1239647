"""Takes a task's changes to Nodes to the guard."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..common.errors import refuse_errors
from ..common.model import Finding, Manifest, Ref
from ..common.text import listed
from ..entry.task import Task
from ..kinds.base import NodeChange
from ..kinds.core.apis import NODE
from ..kinds.registry import kind_for
from ..reconcile.guard import Change, review_nodes
from ..reconcile.outcome import warn_of
from .ownership import NodePlan


def guard_plans(task: Task, plans: Iterable[NodePlan]) -> None:
    if plans := [plan for plan in plans if plan.before != plan.after]:
        changes = [_change(task, plan.node, plan.node_after) for plan in plans]
        approve(task, [plan.node for plan in plans], review_nodes(task, changes))


def review_drain(task: Task, nodes: Sequence[Manifest], pods: Sequence[Manifest]) -> list[Finding]:
    force, delete_emptydir_data = task.params["force"], task.params["delete_emptydir_data"]
    drain = NodeChange(nodes, nodes, pods, force=force, delete_emptydir_data=delete_emptydir_data)
    return review_nodes(task, [_change(task, node, node) for node in nodes], drain) if pods else []


def approve(task: Task, nodes: Sequence[Manifest], findings: Iterable[Finding]) -> None:
    """Refuse errors. Warnings are also printed now, since Ansible shows them only when the task has ended."""
    subject = listed(map(Ref.of, nodes), 3)
    findings = [replace(item, object=item.object or subject) for item in findings]
    refuse_errors(findings)
    known = len(task.warnings)
    warn_of(task, findings)
    for warning in () if task.check_mode else task.warnings[known:]:
        task.progress(warning)


def _change(task: Task, before: Manifest, after: Manifest) -> Change:
    return Change(kind_for(NODE), before, after, allow_disruption=task.params["allow_disruption"])
