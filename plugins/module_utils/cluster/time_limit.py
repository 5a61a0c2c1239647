"""A limit on the whole of a call.

A socket's timeout starts anew with every byte and does not cover looking up a name, so it bounds no request.
"""

from __future__ import annotations

import threading
import time
from queue import Empty, SimpleQueue
from typing import Any, Callable, TypeVar

Value = TypeVar("Value")


class TimeLimiter:
    """Runs calls in threads of its own. It keeps them, since starting one costs half as much as a request.

    It is no ThreadPoolExecutor, because Python waits for the threads of those before it exits.
    """

    def __init__(self) -> None:
        self._idle: list[SimpleQueue[Any]] = []
        self._all: list[SimpleQueue[Any]] = []

    def finish_by(self, deadline: float, function: Callable[[], Value]) -> Value:
        """What `function` returns or raises, or TimeoutError at `deadline`. It is then left to end by itself."""
        outcomes: SimpleQueue[tuple[Value] | Exception] = SimpleQueue()
        if time.monotonic() < deadline:
            self._free_thread().put((function, outcomes))
        try:
            outcome = outcomes.get(timeout=max(0.0, deadline - time.monotonic()))
        except Empty:
            raise TimeoutError("timed out") from None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome[0]

    def close(self) -> None:
        """Each thread ends once it is free."""
        threads, self._all, self._idle = self._all, [], []
        for calls in threads:
            calls.put(None)

    def _free_thread(self) -> SimpleQueue[Any]:
        try:
            return self._idle.pop()
        except IndexError:
            calls: SimpleQueue[Any] = SimpleQueue()
            self._all.append(calls)
            threading.Thread(target=_serve, args=(calls, self._idle), daemon=True).start()
            return calls


def _serve(calls: SimpleQueue[Any], idle: list[SimpleQueue[Any]]) -> None:
    for function, outcomes in iter(calls.get, None):
        try:
            outcome: object = (function(),)
        except Exception as error:
            outcome = error
        idle.append(calls)
        outcomes.put(outcome)
