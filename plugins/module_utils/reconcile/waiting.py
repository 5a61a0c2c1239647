"""A task's wait: its options, and its failure."""

from __future__ import annotations

import time
from collections.abc import Sequence

from ..common.errors import Failure
from ..common.model import Result, grouped
from ..entry.task import Task
from .wait import Row, Waitable, WaitOutcome, wait
from .wait_messages import Progress, failure_message, ranked


class WaitFailed(Failure):
    """Its result has a row in `resources` for each object. `readiness` and the first of `causes` ended the wait."""

    def __init__(self, reason: str, msg: str, rows: list[Row]) -> None:
        behind = ranked(rows, time.monotonic())
        causes = grouped(cause for row in behind for cause in row.readiness.causes)
        resources = [row_result(row) for row in rows]
        super().__init__(reason, msg, resources=resources, causes=[cause.as_result() for cause in causes])
        if behind:
            self.result["readiness"] = behind[0].readiness.as_result()
        self.rows = rows


def wait_for(
    task: Task, targets: Sequence[Waitable], timeout: float | None = None, *, soak: float = 0, title: str = ""
) -> list[Row]:
    """The final rows, in the order of the targets. By default the task's wait_timeout applies.

    Once ready, all must stay so for `soak` seconds, which do not count against the timeout. `title` starts each line
    of progress.
    """
    timeout = checked_timeout(task) if timeout is None else timeout
    progress = Progress(task.progress, title, soak)
    started = time.monotonic()
    outcome = wait(task.client, targets, timeout, soak, bool(task.params.get("fail_fast")), progress)
    if outcome.reason is None:
        progress.finish(outcome.rows)
        return outcome.rows
    message = failure_message(outcome, time.monotonic() - started)
    raise WaitFailed(_reason(outcome), message, outcome.rows) from outcome.trouble


def checked_timeout(task: Task) -> float:
    timeout = task.params["wait_timeout"]
    if timeout < 0:
        raise Failure("Invalid", f"wait_timeout must be 0 or more seconds, not {timeout}.")
    return float(timeout)


def row_result(row: Row) -> Result:
    return {**row.ref._asdict(), "changed": False, "readiness": row.readiness.as_result()}


def _reason(outcome: WaitOutcome) -> str:
    reasons = {cause.reason for row in outcome.rows for cause in row.readiness.causes if cause.permanent}
    return "Forbidden" if outcome.reason == "Stalled" and reasons == {"Forbidden"} else str(outcome.reason)
