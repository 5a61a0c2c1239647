"""Tells whether what a task asked for is still what is stored."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..common.model import Cause, Manifest
from ..common.text import listed
from ..common.values import differences, dig, is_terminating
from .managed_fields import manager_of
from .plan import UPDATE, Step


def is_untouched(written: Manifest, seen: Manifest) -> bool:
    """True if nobody can have edited the object in between. `seen` may be trimmed."""
    old, new = written["metadata"], seen["metadata"]
    if "generation" not in old:
        return bool(old.get("resourceVersion") == new.get("resourceVersion"))
    annotations = new.get("annotations", old.get("annotations"))
    same_marks = (old.get("labels"), old.get("annotations")) == (new.get("labels"), annotations)
    return same_marks and old["generation"] == new.get("generation")


def overwrite(step: Step, written: Manifest, stored: Manifest | None) -> Cause | None:
    """`written` is the object as the task left it, and `stored` as it is now."""
    hint = "find out what else manages it, then run the task again"
    if stored is None or is_terminating(stored) or stored["metadata"]["uid"] != written["metadata"]["uid"]:
        return Cause("Deleted", str(step.ref), "someone deleted it while this task ran", hint, permanent=True)
    paths = list(_overwritten_paths(step, written, stored))
    if not paths:
        return None
    managers = listed(dict.fromkeys(f'"{name}"' for path in paths if (name := manager_of(stored, path)))) or "someone"
    message = f"{managers} changed {listed('.'.join(path) for path in paths)} while this task ran"
    return Cause("Overwritten", str(step.ref), message, hint, permanent=True)


def _overwritten_paths(step: Step, written: Manifest, stored: Manifest) -> Iterator[tuple[str, ...]]:
    then, now, wanted = (step.meaning(obj) for obj in (written, stored, step.intent.draft(stored)[0]))
    before = step.meaning(step.before) if step.before and step.action == UPDATE else {}
    for path in differences(then, now):
        asked, found, left = (dig(obj, *path) for obj in (wanted, now, then))
        unmet = asked != found if step.intent.recipe else None not in (asked, left) and not _includes(found, asked)
        put_back = left is None and dig(before, *path) is not None
        if (unmet or put_back) and path not in step.intent.kind.rewritten:
            yield path


def _includes(found: Any, asked: Any) -> bool:
    """Others may add to what a manifest has."""
    if isinstance(asked, dict):
        return isinstance(found, dict) and all(_includes(found.get(key), item) for key, item in asked.items())
    if isinstance(asked, list):
        return isinstance(found, list) and all(any(_includes(one, item) for one in found) for item in asked)
    return bool(found == asked)
