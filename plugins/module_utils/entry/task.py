"""One run of one module: its options, its client, and what it tells the user."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Callable

from ..cluster.auth import connect
from ..cluster.client import Client
from ..common.model import Params
from ..common.redact import Redactor

#: JSON has no cycles, yet at Python's default the search for them takes a third of the time of a large list.
COLLECTION_THRESHOLD = 200_000


def _say_nothing(line: str) -> None:
    """A shipped module has no way to print while it runs."""


class Task:
    """One run of one module."""

    def __init__(
        self,
        params: Params,
        *,
        check_mode: bool = False,
        diff: bool = False,
        environ: Mapping[str, str] = os.environ,
        display: Callable[[str], None] = _say_nothing,
    ) -> None:
        self.params = params
        self.check_mode = check_mode
        self.diff = diff
        #: Values added here are masked in every message of the result and of the progress.
        self.secrets = Redactor()
        self.warnings: list[str] = []
        self._environ = environ
        self._display = display
        self._client: Client | None = None

    @property
    def client(self) -> Client:
        if self._client is None:
            self._client = Client(connect(self.params, self._environ, self.secrets), self.warn)
        return self._client

    @property
    def namespace(self) -> str:
        return str(self.params.get("namespace") or self.client.default_namespace)

    def progress(self, line: str) -> None:
        self._display(self.secrets.text(line))

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    @contextmanager
    def running(self) -> Iterator[None]:
        thresholds = gc.get_threshold()
        gc.set_threshold(COLLECTION_THRESHOLD)
        try:
            yield
        finally:
            gc.set_threshold(*thresholds)
            if self._client:
                self._client.close()
