"""Install, change and remove CRDs. Every CRD is checked before the first is written."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace

from ..cluster.api_errors import ApiError
from ..cluster.client import Client
from ..common.errors import Failure, refuse_errors
from ..common.model import Finding, Manifest, Result
from ..common.values import dig, is_terminating
from ..crds import change as changes
from ..crds.change import ABSENT, CREATED, DELETED, UPDATED, Change
from ..crds.mark import is_bundled
from ..crds.reading import name_of, schemas, served_apis
from ..crds.waiting import stored_objects, until_gone, until_usable
from ..entry.task import Task
from ..kinds.core.apis import CRD
from ..kinds.registry import kind_for

#: The failure by which the action plugin is asked to check stored objects, since only the controller has a validator.
UNCHECKED = "Unchecked"


def run(task: Task) -> Result:
    client, candidates = task.client, task.params["definitions"]
    deadline = time.monotonic() + task.params["wait_timeout"]
    names = list(dict.fromkeys(name_of(crd) for crd in candidates))
    installed = {name_of(crd): crd for crd in client.each(lambda name: client.get(CRD, None, name), names) if crd}
    wanted = changes.chosen(candidates, installed)
    plan_for = _plan_present if task.params["state"] == "present" else _plan_absent
    plan = plan_for(task, wanted, installed)

    result: Result = {"changed": any(change.writes for change in plan), "resources": [c.as_result() for c in plan]}
    if task.diff and result["changed"]:
        result["diff"] = changes.diff(plan)
    if not task.check_mode:
        _carry_out(client, plan, deadline, result)
    return result


def _plan_present(task: Task, wanted: Sequence[Manifest], installed: dict[str, Manifest]) -> list[Change]:
    plan = [changes.toward(crd, installed.get(name_of(crd))) for crd in wanted]
    refuse_errors(finding for change in plan for finding in changes.obstacles(change))
    rehearsals = task.client.each(lambda change: _rehearse(task.client, change), plan)
    refuse_errors(finding for _, findings in rehearsals for finding in findings)
    plan = [change for change, _ in rehearsals]
    if not task.params["stored_objects_checked"]:
        _hand_over_stored_objects(task.client, plan)
    return plan


def _rehearse(client: Client, change: Change) -> tuple[Change, list[Finding]]:
    """The change with the CRD as the server would store it, or the server's objections."""
    if not change.writes or change.after is None:
        return change, []
    try:
        stored = (client.replace if change.before else client.create)(CRD, change.after, dry_run=True)
    except ApiError as error:
        if error.reason != "Invalid":
            raise
        causes = dig(error.status, "details", "causes") or [{"message": error.said}]
        refusal = changes.finding(change.name, "Invalid", "", "")
        return change, [
            replace(refusal, path=cause.get("field", ""), message=_short(cause["message"])) for cause in causes
        ]
    return changes.settled(change._replace(after={**change.after, "spec": stored["spec"]})), []


def _short(message: str) -> str:
    """The server can quote a whole schema before it says what is wrong with it."""
    return message if len(message) < 300 else f"{message[:60]} ... {message[-240:]}"


def _hand_over_stored_objects(client: Client, plan: Sequence[Change]) -> None:
    affected = []
    for change in plan:
        before, after = change.before, change.after
        if change.action != UPDATED or not before or not after or _same_storage(before, after):
            continue
        if objects := stored_objects(client, before):
            mask = kind_for(served_apis(before)[0]).mask
            affected.append({"before": before, "after": after, "objects": [mask(_essence(obj)) for obj in objects]})
    if affected:
        raise Failure(UNCHECKED, "Stored objects appeared while the task ran. Run it again.", affected=affected)


def _same_storage(before: Manifest, after: Manifest) -> bool:
    return schemas(before) == schemas(after) and served_apis(before) == served_apis(after)


def _essence(obj: Manifest) -> Manifest:
    """Schemas and rules see no other metadata, and annotations can hold a copy of any credential."""
    return {**obj, "metadata": {key: obj["metadata"][key] for key in ("name", "namespace") if key in obj["metadata"]}}


def _plan_absent(task: Task, wanted: Sequence[Manifest], installed: dict[str, Manifest]) -> list[Change]:
    plan: list[Change] = []
    obstacles: list[Finding] = []
    found = task.client.each(lambda crd: stored_objects(task.client, crd), list(installed.values()))
    objects_of = dict(zip(installed, found))
    for crd in wanted:
        name = name_of(crd)
        change = Change(name, DELETED if name in installed else ABSENT, installed.get(name), None)
        plan.append(change)
        if not change.before or is_terminating(change.before):
            continue
        if not task.params["force"]:
            obstacles += changes.removal_obstacles(change, objects_of[name], only_ours=is_bundled(crd))
        elif objects := objects_of[name]:
            task.warn(f"Removing CRD {name} deletes {changes.named(objects)}.")
    refuse_errors(obstacles)
    task.client.each(lambda crd: task.client.delete(CRD, crd, dry_run=True), list(installed.values()))
    return plan


def _carry_out(client: Client, plan: Sequence[Change], deadline: float, result: Result) -> None:
    try:
        client.each(lambda change: _write(client, change), [change for change in plan if change.writes])
        client.each(lambda change: _await(client, change, deadline), plan)
    except Failure as failure:
        raise Failure(failure.reason, failure.msg, **result) from None


def _write(client: Client, change: Change) -> None:
    try:
        if change.after:
            (client.create if change.action == CREATED else client.replace)(CRD, change.after)
        elif change.before:
            client.delete(CRD, change.before)
    except ApiError as error:
        if error.code != 409 or not change.after:
            raise
        # Another job with the same wish, or our own first try whose answer was lost, leaves nothing to do.
        if changes.toward(change.after, client.get(CRD, None, change.name)).writes:
            message = f"Someone else changed CRD {change.name} after it was checked, so it was left alone. Run again."
            raise Failure("Conflict", message) from None


def _await(client: Client, change: Change, deadline: float) -> None:
    if change.after:
        until_usable(client, change, deadline)
    elif change.before:
        until_gone(client, change.before, deadline)
