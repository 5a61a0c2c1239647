"""Manifests on their way from the controller, which read them, to a module."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from .model import Finding, Manifest

#: The top-level key under which a manifest carries its Origin. No object has such a field.
ORIGIN = "warmpool/origin"


class Origin(NamedTuple):
    """Where a document is in the user's input."""

    index: int | None = None  # type: ignore[assignment]
    file: str | None = None
    line: int | None = None

    def locate(self, finding: Finding, name: object) -> Finding:
        return replace(finding, object=finding.object or str(name), index=self.index, file=self.file, line=self.line)


def pack(manifest: Manifest, origin: Origin) -> Manifest:
    return {**manifest, ORIGIN: list(origin)}


def unpack(packed: Manifest, index: int) -> tuple[Manifest, Origin]:
    manifest = dict(packed)
    return manifest, Origin(*manifest.pop(ORIGIN, [index]))
