"""Carries out a plan in dependency order."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from typing import Callable

from ..cluster.api_errors import ApiError
from ..cluster.refusals import explain
from ..common.errors import Failure, refuse_errors
from ..common.model import Ref
from ..common.text import listed
from ..entry.task import Task
from .casualties import restore
from .planning import CONFLICT_TRIES, Planner
from .steps import CREATE, DELETE, NONE, RECREATE, UPDATE, Step
from .targets import Target, goal_of
from .waiting import wait_for

#: Seconds that a deletion before a re-creation gets at least, whatever wait_timeout says.
LEAST_DELETION_TIMEOUT = 60


class Writer:
    def __init__(self, task: Task, planner: Planner) -> None:
        self._task = task
        self._client = task.client
        self._planner = planner

    def write(self, steps: Sequence[Step]) -> None:
        """After a failure, each step's `written` says how far it came. Removals go last, when all else is in place."""
        recreated = [step for step in steps if step.action == RECREATE]
        self._in_order(self._delete, recreated, reverse=True)
        if recreated:
            self._await_deletion(recreated)
            self._client.each(partial(restore, self._client), [obj for step in recreated for obj in step.casualties])
        self._in_order(self._store, [step for step in steps if step.action in (CREATE, UPDATE, RECREATE)])
        self._in_order(self._delete, [step for step in steps if step.action == DELETE], reverse=True)

    def _await_deletion(self, steps: Sequence[Step]) -> None:
        timeout = max(LEAST_DELETION_TIMEOUT, self._task.params["wait_timeout"])
        try:
            wait_for(self._task, [target_of(step, self._task, "absent") for step in steps], timeout)
        except Failure as failure:
            refs = [ref for step in steps for ref in (step.intent.ref, *map(Ref.of, step.casualties))]
            advice = f"Once the deletion has ended, create {listed(refs)} again."
            raise Failure(failure.reason, f"{failure.msg}\n{advice}", **failure.result) from failure

    def _in_order(self, work: Callable[[Step], None], steps: Sequence[Step], reverse: bool = False) -> None:
        for group in _by_rank(steps, reverse):
            for api in {step.intent.served.api for step in group}:
                if self._planner.catalog.is_coming(api):
                    self._planner.catalog.discovery.await_kind(api)
            self._client.each(work, group)

    def _delete(self, step: Step) -> None:
        with _uncertain(step):
            self._client.delete(step.intent.served.api, step.before or {})
        step.written = True

    def _store(self, step: Step) -> None:
        attempt = step
        for _ in range(CONFLICT_TRIES):
            try:
                with _uncertain(step):
                    step.after = attempt.send(self._client)
                break
            except ApiError as error:
                if error.code not in (404, 409):
                    refuse_errors(map(step.intent.locate, explain(error, step.intent.served)))
            # Somebody else wrote in between, or our own write did and its answer was lost. Start from what is there.
            (attempt,) = self._planner.plan([step.intent])
            refuse_errors(attempt.findings)
            if attempt.action == NONE:
                step.after = attempt.after
                break
        else:
            raise Failure("Conflict", f"Others keep changing {step.intent.ref}. Run the task again.")
        step.written = True


def target_of(step: Step, task: Task, state: str) -> Target:
    intent = step.intent
    pinned = step.after if state == "ready" else step.before
    uid = pinned["metadata"].get("uid") if pinned else None
    goal = goal_of(intent.kind, intent.params)
    namespace, name = intent.ref[1:]
    return Target(intent.kind, intent.served.api, namespace, name, "", state, goal, uid, task.secrets)


def _by_rank(steps: Sequence[Step], reverse: bool) -> Iterator[list[Step]]:
    def rank(step: Step) -> int:
        return step.intent.kind.rank

    return ([*group] for _, group in groupby(sorted(steps, key=rank, reverse=reverse), key=rank))


@contextmanager
def _uncertain(step: Step) -> Iterator[None]:
    """A write that got no clear answer may have happened."""
    try:
        yield
    except Failure as failure:
        if failure.reason in ("Unreachable", "ServerError") and not step.written:
            step.written = None
        raise
