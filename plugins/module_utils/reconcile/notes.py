"""What one run leaves on an object for a later run, as JSON in an annotation. These are stored formats."""

from __future__ import annotations

import hashlib
import json
from contextlib import suppress

from ..common.manifests import merge
from ..common.model import Manifest
from ..common.values import dig
from .plan import Step


def read_note(obj: Manifest | None, key: str) -> Manifest:
    """Empty if there is none, or if someone has mangled it."""
    if text := dig(obj, "metadata", "annotations", key):
        with suppress(ValueError):
            note = json.loads(text)
            return note if isinstance(note, dict) else {}
    return {}


def with_note(step: Step, key: str, note: Manifest) -> Step:
    text = json.dumps(note, separators=(",", ":"), sort_keys=True)
    return step._replace(bookkeeping=merge(step.bookkeeping, {"annotations": {key: text}}))


def field_digest(meaning: Manifest, path: str) -> str:
    text = json.dumps(dig(meaning, *path.split(".")), sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
