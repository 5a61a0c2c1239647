"""Plan, check, write, wait: the course of every module that changes objects."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..common.errors import Failure, refuse_errors
from ..common.model import PENDING, WARNING, Finding, Readiness, Result
from ..common.text import listed
from ..entry.task import Task
from .guard import advise
from .intents import Intent
from .managed_fields import overruled
from .planning import Planner
from .steps import NONE, UPDATE, Step
from .targets import share_minimums
from .wait import Row, look
from .waiting import WaitFailed, checked_timeout, wait_for
from .writing import Writer, target_of

SHOWN_WARNINGS = 20


@dataclass
class Course:
    """How far a task came. Its result is made from this, whether it failed or not."""

    task: Task
    steps: list[Step]
    failure: Failure | None = None
    #: Whether the plan passed its checks.
    approved: bool = False

    def changed(self, step: Step) -> bool:
        return self.approved and step.action != NONE if self.task.check_mode else step.written is not False

    def finish(self, **details: object) -> Result:
        findings = [finding for step in self.steps for finding in step.findings]
        warn_of(self.task, findings if self.approved else ())
        result: Result = {
            "changed": any(map(self.changed, self.steps)),
            "findings": [finding.as_result() for finding in findings],
            **details,
        }
        if self.failure:
            kept = {key: value for key, value in self.failure.result.items() if key == "findings"}
            raise Failure(self.failure.reason, self.failure.msg, **{**result, **kept})
        return result


def ensure(
    task: Task, planner: Planner, intents: Sequence[Intent], findings: Sequence[Finding] = (), glance: bool = False
) -> Course:
    """`findings` were made before planning. With `glance`, readiness is judged once even without a wait."""
    checked_timeout(task)
    course = Course(task, planner.plan(intents))
    steps = course.steps
    try:
        refuse_errors([*findings, *(finding for step in steps for finding in step.findings)])
        course.approved = True
        if not task.check_mode:
            Writer(task, planner).write(steps)
        _note_drift(steps)
        _observe(task, steps, glance)
    except Failure as failure:
        course.failure = failure
    if course.approved and (course.failure is None or course.failure.reason in ("Timeout", "Stalled")):
        # Advice costs requests, and most runs change nothing.
        advised = [step for step in steps if step.action != NONE or task.params["wait"]]
        try:
            advise(task.client, advised, foresee=task.check_mode)
        except Failure as failure:
            task.warn(f"Could not look for further problems. {failure.msg}")
    return course


def warn_of(task: Task, findings: Iterable[Finding]) -> None:
    """One warning for each distinct finding, naming the objects that it is about."""
    objects: dict[str, list[str]] = {}
    for finding in findings:
        if finding.severity == WARNING:
            objects.setdefault(str(finding), []).append(finding.object)
    for text, names in list(objects.items())[:SHOWN_WARNINGS]:
        task.warn(f"{listed(names, 3)}: {text}")
    if len(objects) > SHOWN_WARNINGS:
        task.warn(f"The result's findings list {len(objects) - SHOWN_WARNINGS} more warnings.")


def _note_drift(steps: Iterable[Step]) -> None:
    for step in steps:
        if step.action == UPDATE and step.intent.manifest and step.before and step.after:
            for manager, paths in overruled(step.before, step.after).items():
                message = f'"{manager}" had set {listed(paths)} differently; the manifest overrules it'
                step.note(Finding("", message, severity=WARNING))


def _observe(task: Task, steps: Sequence[Step], glance: bool) -> None:
    if task.check_mode:
        for step in steps:
            if step.action != NONE:
                step.readiness = Readiness(PENDING, f"a real run would {step.action} it")
        steps = [step for step in steps if step.action == NONE]
    waits = task.params["wait"] and not task.check_mode
    if not (glance or task.params["wait"]):
        return
    targets = [target_of(step, task, "absent" if step.intent.absent else "ready") for step in steps]
    share_minimums(targets)
    if not waits:
        for step, target in zip(steps, targets):
            target.known = step.after
    try:
        _take(steps, wait_for(task, targets) if waits else look(task.client, targets))
    except WaitFailed as failure:
        _take(steps, failure.rows)
        raise
    except Failure as failure:  # Nobody asked for this look, so it fails no task.
        if waits:
            raise
        for step in steps:
            step.readiness = Readiness(PENDING, f"it could not be looked at: {failure.msg}")


def _take(steps: Sequence[Step], rows: Sequence[Row]) -> None:
    for step, row in zip(steps, rows):
        step.readiness = row.readiness
        if row.obj and step.after and not step.intent.served.api.trim:
            step.after = row.obj
