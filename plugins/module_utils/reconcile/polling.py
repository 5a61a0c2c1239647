"""Lets the wait loop follow something that cannot be watched, or that must be acted on in each round."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Callable

from ..cluster.client import backoff
from ..common.model import READY, Cause, Manifest, Readiness, Ref, grouped
from ..common.text import listed
from ..common.world import World
from .wait import Member


@dataclass
class PolledTarget:
    """Give it to `wait_for`, which calls `attempt` at growing intervals of up to 2 s until it succeeds.

    `attempt` returns a Readiness, or the causes that still stand in the way. A permanent cause ends the wait, and so
    does a Failure that it raises.
    """

    #: An object, or only words, as in Ref("The drain", None, "").
    ref: Ref
    attempt: Callable[[], Readiness | Iterable[Cause]]
    #: As in "The drain is not finished after 60 s".
    word: str = "finished"
    _attempts: int = 0

    def find(self, world: World) -> Sequence[Member]:
        return [(self.ref, None)]

    def judge(self, ref: Ref, obj: Manifest | None, world: World) -> Readiness:
        self._attempts += 1
        answer = self.attempt()
        readiness = answer if isinstance(answer, Readiness) else self._of_causes(grouped(answer))
        return readiness if readiness.state == READY else replace(readiness, expires=backoff(self._attempts))

    def explain(self, ref: Ref, obj: Manifest | None, readiness: Readiness, world: World, final: bool) -> Readiness:
        return readiness

    def conclude(self, ref: Ref, readiness: Readiness) -> Readiness:
        return readiness

    def _of_causes(self, causes: Sequence[Cause]) -> Readiness:
        if not causes:
            return Readiness.proven(f"it is {self.word}")
        names = (cause.object + (f" and {cause.count - 1} more" if cause.count > 1 else "") for cause in causes)
        return Readiness.not_ready(f"it waits for {listed(names, 3)}", causes=causes)
