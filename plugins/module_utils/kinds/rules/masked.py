"""Keeps a value that a result masked from being written back in place of the credential."""

from __future__ import annotations

from collections.abc import Iterator

from ...common.masking import masked_values
from ...common.model import MASK, Finding, Manifest
from .fields import path_of


def check_unmasked(manifest: Manifest) -> Iterator[Finding]:
    for steps in masked_values(manifest):
        if steps[0] != "status":
            message = f"holds {MASK}, which stands for a credential that a result left out"
            yield Finding(path_of(steps), message, "give the real value")
