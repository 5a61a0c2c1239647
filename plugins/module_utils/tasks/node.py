"""The module node: check every node, then write to those that differ."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..common.errors import Failure, refuse_errors
from ..common.model import Finding, Manifest, Params, Result
from ..common.text import counted, listed
from ..entry.task import Task
from ..nodes.access import essentials, find_nodes, patch_node
from ..nodes.atelet import warn_of_taints
from ..nodes.claims import Claim, read_claim, taint_of
from ..nodes.guarding import guard_plans
from ..nodes.matching import NodeEntry
from ..nodes.ownership import FIELDS, NodePlan, plan_node


def run(task: Task) -> Result:
    machines, claims = _read_entries(task.params)
    if not machines:
        return {"nodes": [], "unmatched": [], "msg": "No nodes were given."}
    matches = find_nodes(task.client, machines, essentials)
    plans = {name: plan_node(node, claims[name], task.params["force"]) for name, node in matches.nodes.items()}
    refuse_errors([*matches.findings, *(finding for plan in plans.values() for finding in plan.findings)])
    guard_plans(task, plans.values())
    warn_of_taints(task, {plan.name: _taints(claims[name]) for name, plan in plans.items()})

    unmatched = [machine for machine in machines if machine.name not in plans]
    if skipped := [machine.name for machine in unmatched if not machine.idle]:
        task.warn(f"No Node matches {listed(skipped)}, so nothing was set there.")
    writer = _NodeWriter(task, claims)
    task.client.each(writer.write, [(name, plan) for name, plan in plans.items() if plan.patch])

    written = [writer.written[name] for name in plans if name in writer.written]
    pending = [plan.name for name, plan in plans.items() if plan.patch and name not in writer.written]
    if drift := [f"{key} on {plan.name}" for plan in written for key in plan.corrected]:
        task.warn(f"Someone else had changed or removed what this task manages: {listed(drift)}.")
    result = {
        "changed": bool(written),
        "nodes": [_row(name, plan.name, writer.written.get(name)) for name, plan in plans.items()],
        "unmatched": [machine.name for machine in unmatched],
        **({"diff": [_diff(plan) for plan in written]} if task.diff else {}),
    }
    tally = f"{len(written)} of {counted(len(plans), 'node')} {'would change' if task.check_mode else 'changed'}."
    if writer.failure:
        msg = f"{writer.failure.msg}\n{tally} Still to do: {listed(pending)}. Another run completes the job."
        raise Failure(writer.failure.reason, msg, **result, pending=pending)
    return {**result, "msg": tally}


def _read_entries(params: Params) -> tuple[list[NodeEntry], dict[str, list[Claim]]]:
    """The machines, and the claims on each by its name."""
    entries: dict[str, Params] = {}
    claims: dict[str, list[Claim]] = {}
    findings: list[Finding] = []
    for entry in params["nodes"]:
        name = entry["name"]
        emptied = {"owner": entry["owner"], "labels": {}, "taints": []}
        claim, problems = read_claim(emptied if params["state"] == "absent" else entry, params["owner"])
        if any(other.owner == claim.owner for other in claims.get(name, ())):
            problems.append(Finding("", f"it is given twice for owner {claim.owner}", "make one entry of them"))
        findings += [replace(problem, object=f"Node {name}") for problem in problems]
        entries.setdefault(name, entry)
        claims.setdefault(name, []).append(claim)
    refuse_errors(findings)
    return [
        NodeEntry(
            name,
            tuple(entry["aliases"] or ()),
            optional=entry["optional"] or params["state"] == "absent",
            idle=not any(claim.sets_anything for claim in claims[name]),
        )
        for name, entry in entries.items()
    ], claims


class _NodeWriter:
    """After a failure it starts no further write, and knows which went through."""

    def __init__(self, task: Task, claims: dict[str, list[Claim]]) -> None:
        self._task = task
        self._claims = claims
        self.written: dict[str, NodePlan] = {}
        self.failure: Failure | None = None

    def write(self, item: tuple[str, NodePlan]) -> None:
        name, plan = item

        def patch_for(node: Manifest) -> Manifest:
            nonlocal plan
            latest = plan if node is plan.node else plan_node(node, self._claims[name], self._task.params["force"])
            refuse_errors(latest.findings)
            if latest.before != plan.before:
                guard_plans(self._task, [latest])
            # With nothing left to do, an earlier try has gone through and its reply was lost.
            plan = latest if latest.patch else plan
            return latest.patch

        if self.failure is None:
            try:
                patch_node(self._task.client, plan.node, patch_for, self._task.check_mode)
                self.written[name] = plan
            except Failure as failure:
                self.failure = self.failure or failure


def _taints(claims: Sequence[Claim]) -> list[Manifest]:
    return [taint_of(key, value or "") for claim in claims for key, value in claim.desired.get("taints", {}).items()]


def _row(given: str, name: str, written: NodePlan | None) -> Result:
    changes = {field: written.changes(field) if written else {} for field in FIELDS}
    return {"name": name, "given": given, "changed": written is not None, **changes}


def _diff(plan: NodePlan) -> Result:
    def side(values: dict[str, dict[str, str]]) -> Manifest:
        shown = {name: {key: values[name][key] for key in plan.changes(name) if key in values[name]} for name in FIELDS}
        return {name: changed for name, changed in shown.items() if plan.changes(name)}

    header = f"Node {plan.name}"
    return {"before_header": header, "after_header": header, "before": side(plan.before), "after": side(plan.after)}
