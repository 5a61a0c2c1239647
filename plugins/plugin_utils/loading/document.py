"""One manifest from the user's input, which knows the line of each of its fields."""

from __future__ import annotations

import json
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils.common.batch import BatchItem
from ...module_utils.common.documents import Origin
from ...module_utils.common.model import Finding, Manifest, Params, Ref
from ...module_utils.common.values import dig
from ...module_utils.kinds.rules.fields import QUOTE_IT
from .tree import Mark

Steps = tuple[str | int, ...]


@dataclass(frozen=True)
class Document:
    manifest: Manifest
    origin: Origin
    #: None for a manifest that was given as data.
    mark: Mark | None = None
    #: The entry of an option list that it was made from. That leaves alone the stored fields that it does not give.
    options: Params = field(default_factory=dict)
    #: The values of the inline vaults in its text, which no message may show.
    secrets: tuple[str, ...] = ()

    @property
    def group(self) -> str:
        return str(self.manifest["apiVersion"]).rpartition("/")[0]

    def as_item(self, namespaced: bool, default_namespace: str) -> BatchItem | None:
        """None if it has no name."""
        kind, namespace, _ = Ref.of(self.manifest)
        name = dig(self.manifest, "metadata", "name")
        if not (name and isinstance(name, str)):
            return None
        ref = Ref(kind, str(namespace or default_namespace) if namespaced else None, name)
        return BatchItem(ref, self.manifest, self.origin, self.options, partial=bool(self.options))

    def steps(self, path: str) -> tuple[Steps, bool]:
        """The keys and positions that a finding's path leads through, and whether the manifest has them all."""
        value: Any = self.manifest
        steps: list[str | int] = []
        rest = path if path.startswith(("[", ".")) or not path else f".{path}"
        while rest:
            step, rest = _next_step(value, rest)
            if step is None:
                return tuple(steps), False
            steps.append(step)
            value = value[step]
        return tuple(steps), True

    def locate(self, finding: Finding, spelt: bool = True) -> Finding:
        """`finding` with its object and place, and if `spelt`, with the file's spelling of what YAML changed."""
        line, spelling = self._mark_at(finding.path)
        if spelt and isinstance(spelling, str) and finding.hint.startswith(QUOTE_IT):
            cause = "" if finding.message.endswith(f" {spelling}") else f", as YAML reads an unquoted {spelling}"
            finding = replace(finding, message=finding.message + cause, hint=f"{QUOTE_IT}: {json.dumps(spelling)}")
        name = finding.object or str(Ref.of(self.manifest))
        return replace(finding, object=name, index=self.origin.index, file=self.origin.file, line=line)

    def _mark_at(self, path: str) -> tuple[int | None, Any]:
        """For a missing field, the line is that of the nearest thing around it."""
        if self.mark is None:
            return self.origin.line, None
        steps, complete = self.steps(path)
        line, detail = self.mark
        for step in steps:
            if not isinstance(detail, dict) or step not in detail:
                return line, None
            line, detail = detail[step]
        return line, detail if complete else None


def _next_step(value: Any, rest: str) -> tuple[str | int | None, str]:
    """Keys may hold dots and brackets, and servers write both a.b and a[b], so the longest key that fits is taken."""
    if isinstance(value, list):
        digits, _, tail = rest[1:].partition("]")
        fits = rest[0] == "[" and digits.isdecimal() and int(digits) < len(value)
        return (int(digits), tail) if fits else (None, rest)
    if isinstance(value, dict):
        bracketed = rest[0] == "["
        closers = ("]",) if bracketed else ("", ".", "[")
        for end in range(len(rest), 0, -1):
            if rest[end : end + 1] in closers and rest[1:end] in value:
                return rest[1:end], rest[end + bracketed :]
    return None, rest
