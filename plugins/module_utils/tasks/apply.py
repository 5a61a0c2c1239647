"""The logic of `apply`."""

from __future__ import annotations

from ..common.errors import Failure
from ..common.model import Result
from ..common.text import counted, listed
from ..entry.task import Task
from ..reconcile.ensure import Course, ensure
from ..reconcile.namespaces import missing_namespaces, without_namespaces
from ..reconcile.planning import batch_plan
from ..reconcile.pruning import join_set, strays
from ..reconcile.steps import NONE, Step


def run(task: Task) -> Result:
    planner, intents, findings = batch_plan(task)
    if task.params.get("set"):
        intents = join_set(task, intents)
        intents += strays(task, planner.catalog, intents) if task.params["prune"] and not findings else []
    if task.params["create_namespaces"]:
        intents += missing_namespaces(task, planner.catalog, intents)
    if task.params["keep_namespaces"]:
        intents = without_namespaces(task, intents)
    course = ensure(task, planner, intents, findings)
    details: Result = {"resources": [_row(course, step) for step in course.steps]}
    if task.diff:
        details["diff"] = [step.diff() for step in course.steps if course.changed(step)]
    if course.failure and course.approved and any(step.action != NONE and not step.written for step in course.steps):
        details.update(_account(course, course.failure))
    return course.finish(**details)


def _row(course: Course, step: Step) -> Result:
    row = {
        **step.intent.ref._asdict(),
        "changed": course.changed(step),
        "action": step.action,
        "readiness": step.readiness.as_result(),
    }
    return {**row, "disruption": step.disruption.as_result()} if step.disruption else row


def _account(course: Course, failure: Failure) -> Result:
    """Say exactly how far the writing came."""
    planned = [step for step in course.steps if step.action != NONE]
    names = {
        key: [str(step.intent.ref) for step in planned if step.written is state]
        for key, state in (("written", True), ("not_written", False), ("uncertain", None))
    }
    lines = [failure.msg, f"{len(names['written'])} of {counted(len(planned), 'planned change')} were made."]
    for key, title in (("written", "Written"), ("not_written", "Not written"), ("uncertain", "Perhaps written")):
        lines += [f"{title}: {listed(names[key])}."] if names[key] else []
    failure.msg = "\n".join([*lines, "Once the cause is fixed, the same task completes the rest."])
    return dict(names)
