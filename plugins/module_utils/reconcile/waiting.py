"""Waits for targets, and tells the user how it is going and why it ended."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from typing import Callable

from ..common.errors import Failure
from ..common.model import Cause, Ref, Result, grouped
from ..common.text import counted, sentence
from ..entry.task import Task
from .targets import Target
from .wait import Outcome, Row, wait

#: Up to this many objects get progress lines of their own. More share one line, printed at most once a second.
SEPARATE_LINES = 12
SUMMARY_INTERVAL = 1.0
SHOWN_OBJECTS = 10
SHOWN_CAUSES = 3


class WaitFailed(Failure):
    def __init__(self, reason: str, msg: str, rows: list[Row]) -> None:
        super().__init__(reason, msg, resources=[row_result(row) for row in rows])
        self.rows = rows


def wait_for(task: Task, targets: Sequence[Target], timeout: float | None = None) -> list[Row]:
    """The final rows, in the order of the targets. By default the task's wait_timeout applies."""
    timeout = checked_timeout(task) if timeout is None else timeout
    progress = _Progress(task.progress)
    started = time.monotonic()
    outcome = wait(task.client, targets, timeout, bool(task.params.get("fail_fast")), progress)
    if outcome.reason is None:
        progress.finish(outcome.rows)
        return outcome.rows
    word = "gone" if all(target.state == "absent" for target in targets) else "ready"
    raise WaitFailed(_reason(outcome), _explain(outcome, word, time.monotonic() - started), outcome.rows)


def checked_timeout(task: Task) -> float:
    timeout = task.params["wait_timeout"]
    if timeout < 0:
        raise Failure("Invalid", f"wait_timeout must be 0 or more seconds, not {timeout}.")
    return float(timeout)


def row_result(row: Row) -> Result:
    return {**row.ref._asdict(), "changed": False, "readiness": row.readiness.as_result()}


def _reason(outcome: Outcome) -> str:
    reasons = {cause.reason for row in outcome.rows for cause in row.readiness.causes if cause.permanent}
    return "Forbidden" if outcome.reason == "Stalled" and reasons == {"Forbidden"} else str(outcome.reason)


def _explain(outcome: Outcome, word: str, elapsed: float) -> str:
    behind = [row for row in outcome.rows if not row.passes] or [row for row in outcome.rows if row.readiness.hold]
    behind.sort(key=lambda row: (not any(cause.permanent for cause in row.readiness.causes), not row.readiness.causes))
    lines = [outcome.trouble.msg] if outcome.trouble else []
    verdict = f"is not {word}" + (f" after {elapsed:.0f} s" if outcome.reason == "Timeout" and elapsed >= 1 else "")
    for row in behind[:SHOWN_OBJECTS]:
        message = f"it has not stayed so for {row.readiness.hold:g} s" if row.passes else row.readiness.message
        lines.append(f"{row.ref} {verdict}: {message}.")
        lines += [f"  {_cause_text(cause, row.ref)}" for cause in row.readiness.causes[:SHOWN_CAUSES]]
    if len(behind) > SHOWN_OBJECTS:
        lines.append(f"The result's resources list {len(behind) - SHOWN_OBJECTS} more that are not {word}.")
    return "\n".join(lines)


def _cause_text(cause: Cause, about: Ref | None = None) -> str:
    text = f"{cause.reason}: {cause.message}" if cause.object == str(about) and cause.count == 1 else str(cause)
    return " ".join(sentence(part) for part in (text, cause.hint) if part)


class _Progress:
    """Prints a line whenever something that a user can see has changed."""

    def __init__(self, display: Callable[[str], None]) -> None:
        self._display = display
        self._shown: dict[Ref | None, str] = {}
        self._quiet_until = 0.0

    def __call__(self, rows: Sequence[Row], now: float) -> float:
        if now < self._quiet_until:
            return self._quiet_until
        for about, line in self._lines(rows, now):
            if self._shown.get(about) != line:
                self._shown[about] = line
                self._display(line)
                self._quiet_until = now + SUMMARY_INTERVAL if about is None else 0
        return float("inf")

    def finish(self, rows: Sequence[Row]) -> None:
        if self._shown:
            self._quiet_until = 0
            self(rows, time.monotonic())

    def _lines(self, rows: Sequence[Row], now: float) -> Iterator[tuple[Ref | None, str]]:
        if len(rows) > SEPARATE_LINES:
            causes = grouped(cause for row in rows for cause in row.ripe_causes(now))
            head = f"{sum(row.passes for row in rows)} of {counted(len(rows), 'object')} done."
            yield None, " ".join([head, *map(_cause_text, causes[:SHOWN_CAUSES])])
            return
        for row in rows:
            texts = [_cause_text(cause, row.ref) for cause in row.ripe_causes(now)[:SHOWN_CAUSES]]
            yield row.ref, " ".join([f"{row.ref}: {row.readiness.message}.", *texts])
