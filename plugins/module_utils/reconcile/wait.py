"""The one wait: list, watch, and judge again what changed, under one deadline. It knows no kind."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Callable, NamedTuple, Protocol

from ..cluster.client import Client
from ..cluster.live import Answer, LiveWorld
from ..common.errors import Failure
from ..common.model import READY, UNKNOWN, Cause, Manifest, Readiness, Ref
from ..common.world import Query, World

#: The longest rest between two rounds of judging. It bounds the delay that batching events adds.
LONGEST_REST = 0.1
#: Below that, a rest lasts this many times its round, so that a busy cluster does not keep a core judging.
REST_FACTOR = 20

Member = tuple[Ref, "Manifest | None"]


class Target(Protocol):
    def find(self, world: World) -> Sequence[Member]:
        """The objects to judge: at least one, with None for one that is not there."""

    def judge(self, ref: Ref, obj: Manifest | None, world: World) -> Readiness: ...


@dataclass
class Row:
    """One object of a wait, and since when it has been as it is."""

    ref: Ref
    obj: Manifest | None = None
    readiness: Readiness = field(default_factory=lambda: Readiness.not_ready("it has not been looked at"))
    reads: set[Query] | None = None
    ready_since: float = 0
    causes_since: dict[str, float] = field(default_factory=dict)

    def update(self, answer: Answer, now: float) -> None:
        if self.readiness.state != READY:
            self.ready_since = now
        self.readiness, self.reads = answer
        self.causes_since = {cause.reason: self.causes_since.get(cause.reason, now) for cause in self.readiness.causes}

    @property
    def passes(self) -> bool:
        return self.readiness.state in (READY, UNKNOWN)

    def ripe_causes(self, now: float) -> list[Cause]:
        """Those that have lasted for longer than is normal."""
        return [cause for cause in self.readiness.causes if now >= self.causes_since[cause.reason] + cause.patience]

    def timers(self) -> Iterator[float]:
        if self.readiness.hold:
            yield self.ready_since + self.readiness.hold
        yield from (self.causes_since[cause.reason] + cause.patience for cause in self.readiness.causes)


class Outcome(NamedTuple):
    rows: list[Row]
    #: None if all is proven, else Stalled, Timeout, or the reason of `trouble`.
    reason: str | None = None
    trouble: Failure | None = None


class _Board:
    """The rows of all targets. Only those whose evidence changed are judged again."""

    def __init__(self, world: LiveWorld, targets: Sequence[Target]) -> None:
        self.rows: list[Row] = []
        self._world = world
        self._targets = targets
        self._found: dict[int, set[Query]] = {}
        self._members: list[dict[Ref, Row]] = [{} for _ in targets]

    def update(self, touched: set[Query]) -> None:
        stale = [place for place in range(len(self._targets)) if _is_stale(self._found.get(place), touched)]
        for place, answer in zip(stale, self._world.trace(lambda at: self._targets[at].find(self._world), stale)):
            self._found[place] = answer.reads
            self._members[place] = {ref: self._row(place, ref, obj) for ref, obj in answer.value}
        pairs = [(target, row) for target, rows in zip(self._targets, self._members) for row in rows.values()]
        self.rows = [row for _, row in pairs]
        due = [(target, row) for target, row in pairs if _is_stale(row.reads, touched)]
        answers = self._world.trace(lambda pair: pair[0].judge(pair[1].ref, pair[1].obj, self._world), due)
        now = time.monotonic()
        for (_, row), answer in zip(due, answers):
            row.update(answer, now)

    def _row(self, place: int, ref: Ref, obj: Manifest | None) -> Row:
        row = self._members[place].get(ref) or Row(ref)
        if row.obj is not obj:
            row.obj, row.reads = obj, None
        return row


def _is_stale(reads: set[Query] | None, touched: set[Query]) -> bool:
    return reads is None or not reads.isdisjoint(touched)


def look(client: Client, targets: Sequence[Target]) -> list[Row]:
    """Judge once."""
    with LiveWorld(client) as world:
        board = _Board(world, targets)
        board.update(set())
        return board.rows


def wait(
    client: Client,
    targets: Sequence[Target],
    timeout: float,
    fail_fast: bool,
    report: Callable[[Sequence[Row], float], float],
) -> Outcome:
    """`report` gets the rows and the time after each round, and returns when it wants to be called again."""
    deadline = time.monotonic() + timeout
    with client.until(deadline), LiveWorld(client, follow=timeout > 0) as world:
        board = _Board(world, targets)
        touched: set[Query] = set()
        try:
            while True:
                started = time.monotonic()
                board.update(touched)
                now = time.monotonic()
                outcome = _outcome(board.rows, world.trouble, now, deadline, fail_fast, holds=timeout > 0)
                if outcome and outcome.reason in (None, "Timeout"):  # Neither may rest on a watch that has died.
                    board.update(world.confirm())
                    now = time.monotonic()
                    outcome = _outcome(board.rows, world.trouble, now, deadline, fail_fast, holds=timeout > 0)
                if outcome:
                    return outcome
                timers = [timer for row in board.rows for timer in row.timers() if timer > now]
                wake = min(deadline, report(board.rows, now), *timers)
                time.sleep(min(LONGEST_REST, REST_FACTOR * (time.monotonic() - started)))
                touched = world.advance(wake - time.monotonic())
        except Failure as failure:
            return Outcome(board.rows, failure.reason, failure)


def _outcome(
    rows: list[Row], trouble: Failure | None, now: float, deadline: float, fail_fast: bool, holds: bool
) -> Outcome | None:
    if trouble:  # What we know may be out of date, so it proves nothing either way.
        return Outcome(rows, trouble.reason, trouble) if now >= deadline else None
    waiting = [row for row in rows if not row.passes or (holds and now < row.ready_since + row.readiness.hold)]
    if not waiting:
        return Outcome(rows)
    if any(cause.permanent or fail_fast for row in waiting for cause in row.ripe_causes(now)):
        return Outcome(rows, "Stalled")
    if now >= deadline:
        hopeless = any(cause.permanent for row in waiting for cause in row.readiness.causes)
        return Outcome(rows, "Stalled" if hopeless else "Timeout")
    return None
