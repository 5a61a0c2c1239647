"""What a wait tells the user: how it is going, and why it ended."""

from __future__ import annotations

import math
import time
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import Callable

from ..common.model import UNKNOWN, Cause, Ref, grouped
from ..common.text import counted, listed, sentence
from .wait import Row, WaitOutcome

#: Up to this many objects get progress lines of their own. More share one line, printed at most once a second.
SEPARATE_LINES = 6
SUMMARY_INTERVAL = 1.0
SHOWN_GROUPS = 10
SHOWN_NAMES = 12
SHOWN_CAUSES = 3


def ranked(rows: Sequence[Row], now: float) -> list[Row]:
    """The rows that are behind: first those that cannot heal, then those with a cause, then the merely slow."""

    def rank(row: Row) -> tuple[bool, ...]:
        lasting, causes = row.lasting_causes(now), row.readiness.causes
        return row.cut_short, not any(cause.permanent for cause in lasting), not lasting, not causes

    return sorted((row for row in rows if not row.passes), key=rank)


def failure_message(outcome: WaitOutcome, elapsed: float) -> str:
    now = time.monotonic()
    behind = ranked(outcome.rows, now) or [row for row in outcome.rows if row.readiness.hold]
    slow = [row for row in behind if row.cut_short]
    groups: dict[Hashable, list[Row]] = {}
    for row in behind[: len(behind) - len(slow)]:
        likeness = tuple(cause.likeness for cause in row.readiness.causes) or row.readiness.message
        groups.setdefault((row.ref.kind, row.target.word, likeness), []).append(row)
    lines = [outcome.trouble.msg] if outcome.trouble else []
    for rows in [*groups.values()][:SHOWN_GROUPS]:
        lines += _group_lines(rows, outcome, elapsed, now)
    if hidden := sum(map(len, [*groups.values()][SHOWN_GROUPS:])):
        lines.append(f"The result's resources list {hidden} more.")
    if slow:
        lines.append(f"Still under way when the wait ended: {listed((row.ref for row in slow), 3)}.")
    return "\n".join(lines)


def _group_lines(rows: Sequence[Row], outcome: WaitOutcome, elapsed: float, now: float) -> Iterator[str]:
    """For objects of one kind that fail alike."""
    first, several = rows[0], len(rows) > 1
    word, verb = first.target.word, "are" if several else "is"
    if outcome.soaked is not None:
        verdict = f"stayed {word} for only {outcome.soaked:.0f} s of the soak"
    elif outcome.trouble:
        verdict = f"{'were' if several else 'was'} not {word} when last seen"
    else:
        verdict = f"{verb} not {word}" + (f" after {elapsed:.0f} s" * (outcome.reason == "Timeout" and elapsed >= 1))
    message = f"it has not stayed so for {first.readiness.hold:g} s" if first.passes else first.readiness.message
    if several:
        names = listed(("/".join(filter(None, row.ref[1:])) for row in rows), SHOWN_NAMES)
        yield f"{len(rows)} {first.ref.kind}s {verdict}: {names}. The first: {message}."
    else:
        yield f"{first.ref} {verdict}: {message}."
    if outdated := sum((Counter(dict(row.readiness.outdated)) for row in rows), Counter[str]()):
        counts = (f"{count} on {image}" for image, count in outdated.items())
        yield f"  Still up from before the change: {listed(counts)}."
    lasting = {cause.likeness for cause in first.lasting_causes(now)}
    causes = grouped(cause for row in rows for cause in row.readiness.causes)
    for cause in sorted(causes, key=lambda cause: cause.likeness not in lasting)[:SHOWN_CAUSES]:
        yield f"  {_cause_text(cause, first.ref)}"


def _cause_text(cause: Cause, about: Ref | None = None) -> str:
    text = f"{cause.reason}: {cause.message}" if cause.object == str(about) and cause.count == 1 else str(cause)
    return " ".join(sentence(part) for part in (text, cause.hint) if part)


class Progress:
    """Prints a line when an object's state has changed, and each cause once for as long as it lasts."""

    def __init__(self, display: Callable[[str], None], title: str, soak: float) -> None:
        self._display = display
        self._prefix = f"{title}: " if title else ""
        self._soak = soak
        self._states: dict[Ref | None, str] = {}
        self._told: set[Hashable] = set()
        self._quiet_until = 0.0

    def __call__(self, rows: Sequence[Row], now: float) -> float:
        if now < self._quiet_until:
            return self._quiet_until
        lasting: set[Hashable] = set()
        for about, state, causes in self._states_of(rows, now):
            new = [cause for cause in causes if cause.likeness not in self._told and cause.likeness not in lasting]
            lasting.update(cause.likeness for cause in causes)
            if new or self._states.get(about) != state:
                self._states[about] = state
                texts = (_cause_text(cause, about) for cause in new[:SHOWN_CAUSES])
                self._display(" ".join([self._prefix + state, *texts]))
                self._quiet_until = now + SUMMARY_INTERVAL if about is None else 0
        self._told = lasting
        if self._soak and all(row.passes for row in rows):
            self._display(self._prefix + sentence(f"all must now stay ready for {self._soak:g} s"))
            self._soak = 0
        return math.inf

    def finish(self, rows: Sequence[Row]) -> None:
        if self._states:
            self._quiet_until = self._soak = 0
            self(rows, time.monotonic())
        if unjudged := [row.ref for row in rows if row.readiness.state == UNKNOWN]:
            self._display(f"{self._prefix}Not judged, since there is no rule for the kind: {listed(unjudged)}.")

    def _states_of(self, rows: Sequence[Row], now: float) -> Iterator[tuple[Ref | None, str, Sequence[Cause]]]:
        if len(rows) <= SEPARATE_LINES:
            # Objects of one name and one verdict, as a cache and its data, get one line.
            distinct = {(row.ref[1:], row.readiness.message): row for row in reversed(rows)}
            for row in reversed(distinct.values()):
                yield row.ref, f"{row.ref}: {row.readiness.message}.", row.lasting_causes(now)
            return
        state = f"{sum(row.passes for row in rows)} of {counted(len(rows), 'object')} done."
        yield None, state, grouped(cause for row in rows for cause in row.lasting_causes(now))
