"""Asks each kind whether a planned change is safe, and whether its outcome will be of use."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from ..cluster.client import Client
from ..cluster.live import LiveWorld
from ..common.model import ERROR, WARNING, Finding
from ..common.text import counted
from ..common.world import Foreseen, Unreadable, World
from ..kinds.base import Disruption
from .steps import DELETE, NONE, RECREATE, Step


def review(client: Client, steps: Sequence[Step]) -> None:
    """Add to each changing step what speaks against it, and what it disrupts."""
    changing = [step for step in steps if step.action != NONE and not step.refused]
    with LiveWorld(client) as live:
        world = _foreseen(live, changing)
        for step, (findings, disruption) in zip(changing, live.ask(lambda step: _review(step, world), changing)):
            step.disruption = disruption
            step.note(*findings, *_disruptive(step, disruption))


def advise(client: Client, steps: Sequence[Step], foresee: bool) -> None:
    """Add each kind's warnings. With `foresee`, the steps have not been written."""
    with LiveWorld(client) as live:
        world = _foreseen(live, steps) if foresee else live
        for step, findings in zip(steps, live.ask(lambda step: _advice(step, world), steps)):
            step.note(*findings)


def _foreseen(world: World, steps: Iterable[Step]) -> World:
    return Foreseen(world, {step.intent.ref: step.after for step in steps if step.action != NONE})


def _review(step: Step, world: World) -> tuple[list[Finding], Disruption | None]:
    kind = step.intent.kind
    after = None if step.action in (DELETE, RECREATE) else step.after
    findings = list(kind.guard(step.before, after, world))
    if step.action == RECREATE:
        findings += kind.guard(None, step.after, world)
    return findings, kind.disruption(step.before, after, world) if step.before else None


def _advice(step: Step, world: World) -> list[Finding]:
    findings: list[Finding] = []
    with suppress(Unreadable):  # Advice is a courtesy, and keeps what it had found by then.
        findings.extend(step.intent.kind.advise(step.after, world) if step.after else ())
    return findings


def _disruptive(step: Step, disruption: Disruption | None) -> Iterator[Finding]:
    if disruption and disruption.workers:
        counts = (("removes", disruption.removed), ("replaces", disruption.replaced))
        what = " and ".join(f"{verb} {counted(count, 'worker')}" for verb, count in counts if count)
        allowed = step.intent.params.get("allow_disruption") is not False
        hint = "" if allowed else "set allow_disruption: true once that is acceptable"
        message = f"this change {what}; {disruption.consequence}"
        yield Finding("", message, hint, WARNING if allowed else ERROR, "Disruptive")
