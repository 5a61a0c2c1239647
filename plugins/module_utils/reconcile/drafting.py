"""Compares what is wanted with what is stored, as far as that can be done without the server."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..common.manifests import UNAPPLIED_NOTE
from ..common.model import WARNING, Finding, Manifest
from ..common.values import dig, is_terminating
from ..kinds.registry import is_our_kind
from .intents import Intent
from .managed_fields import fields_left_by_others, is_applied, taken_over
from .notes import field_digest, read_note
from .plan import CREATE, DELETE, NONE, RECREATE, UPDATE, Step
from .saved import Saved, worth_keeping
from .sets import set_of, without_foreign_set
from .targets import terminating


def draft_step(intent: Intent, stored: Manifest | None, saved: Saved | None = None) -> Step:
    """An UPDATE may still turn out to change nothing. `saved` is from a re-creation that was cut short."""
    step = Step(intent, before=stored)
    if intent.absent:
        still_ours = stored is not None and intent.pruned_from in (None, set_of(stored))
        return step._replace(action=DELETE) if stored and still_ours and not is_terminating(stored) else step
    going = stored is not None and is_terminating(stored)
    if stored and going and not intent.may_recreate:
        cause = terminating(stored)
        return step.noting(Finding("", f"it is being deleted, and {cause.message}", cause.hint, reason=cause.reason))
    base = saved.obj if saved else worth_keeping(stored) if stored and going else stored
    draft, findings = intent.draft(base)
    draft, set_findings = without_foreign_set(intent, draft, base)
    step = step._replace(draft=draft, after=draft).noting(*findings, *set_findings, *_check(intent, draft, base))
    if saved or going:
        resumed = Finding("", "its deletion began before this task, which creates it again", severity=WARNING)
        return step._replace(action=RECREATE, dependents=saved.dependents if saved else ()).noting(resumed)
    if stored is None:
        return step._replace(action=CREATE)
    if _is_stored(step, draft, stored) and not (intent.may_recreate and unapplied_edits(step, stored)):
        return step._replace(action=NONE, after=stored)
    return step._replace(action=UPDATE)


def unapplied_edits(step: Step, after: Manifest) -> list[Finding]:
    """The edits that on_immutable: store wrote, and that `after` does not take back."""
    in_effect = read_note(step.before, UNAPPLIED_NOTE)
    meaning = step.meaning(after) if in_effect else {}
    message = "an edit to it is stored, and not in effect"
    return [Finding(path, message) for path, digest in in_effect.items() if field_digest(meaning, path) != digest]


def lasting_warnings(step: Step) -> Iterator[Finding]:
    """Warnings about what a stored object will have beyond the inputs, or will not do although it is stored."""
    intent, stored, after = step.intent, step.before, step.after
    if not (stored and after) or step.action not in (NONE, UPDATE):
        return
    hint = "set on_immutable: recreate to delete the object and create it again"
    yield from (replace(finding, hint=hint, severity=WARNING) for finding in unapplied_edits(step, after))
    if intent.manifest is None or not is_our_kind(intent.api):
        return
    for manager, path in fields_left_by_others(stored, step.draft or {}):
        value = dig(step.meaning(after), *path)
        if value and value != dig(intent.served.at(*path), "default"):
            message = f'the manifest leaves it out, and it stays because "{manager}" has set it'
            yield Finding(".".join(path), message, "add it to the manifest, or remove it with exact: true", WARNING)


def _is_stored(step: Step, draft: Manifest, stored: Manifest) -> bool:
    if step.intent.manifest is None:
        return step.meaning(draft) == step.meaning(stored)
    return is_applied(draft, stored, taken_over(stored, step.intent).fields)


def _check(intent: Intent, draft: Manifest, stored: Manifest | None) -> list[Finding]:
    """A fault that the stored object has already does not stop an edit, such as scaling a broken pool to zero."""
    findings = intent.kind.check_all(draft)
    old = set(intent.kind.check(stored)) if findings and stored and intent.recipe else ()
    return [replace(finding, severity=WARNING) if finding in old else finding for finding in findings]
