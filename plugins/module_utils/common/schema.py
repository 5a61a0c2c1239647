"""What a cluster's version of a kind can express."""

from __future__ import annotations

from functools import cached_property
from typing import Callable

from .model import Api, Manifest
from .values import dig


class Served:
    """One kind at the version that is served. Its OpenAPI schema is fetched only if somebody asks about it."""

    def __init__(self, api: Api, load: Callable[[], Manifest | None]) -> None:
        self.api = api
        self._load = load

    @cached_property
    def schema(self) -> Manifest | None:
        """None while the kind's CRD is still to be installed."""
        return self._load()

    def at(self, *path: str | int) -> Manifest | None:
        """The schema of the field at `path`, in which a number stands for any item of a list."""
        node = self.schema
        for step in path:
            if isinstance(step, int):
                node = dig(node, "items")
            else:
                node = dig(node, "properties", step) or dig(node, "additionalProperties")
        return node if isinstance(node, dict) else None

    def has(self, *path: str | int) -> bool:
        return self.schema is None or self.at(*path) is not None
