"""Tells Substrate's generations apart by their fields. Version strings cannot: forks number their own."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...common.model import Finding, Manifest
from ...common.schema import Served
from ...common.values import dig, pick, put


class Shape:
    """Which fields the served generation has. A stored object that has a field saves fetching the schema."""

    def __init__(self, draft: Manifest, served: Served) -> None:
        self.is_new = "uid" not in draft["metadata"]
        self._draft = draft
        self._served = served

    def has(self, *path: str) -> bool:
        return (not self.is_new and dig(self._draft, *path) is not None) or self._served.has(*path)

    def first_of(self, *fields: str) -> str | None:
        """Which of these rival fields of the spec the generation uses."""
        stored = () if self.is_new else pick(self._draft.get("spec", {}), *fields)
        return next(iter(stored), None) or next((name for name in fields if self._served.has("spec", name)), None)

    def set(self, option: str, path: tuple[str, ...], value: Any) -> Iterator[Finding]:
        """Write an option's field, or refuse the option if there is no such field. None removes the field."""
        if value is None or self.has(*path):
            put(self._draft, path, value)
        else:
            yield self.refusal(option, ".".join(path[:3]))

    def refusal(self, option: str, field: str) -> Finding:
        api = self._served.api
        message = f"the cluster's {api.kind} ({api.api_version}) has no {field}, so this option cannot be expressed"
        return Finding(option, message, "remove the option, or use a release of Substrate that has the field")
