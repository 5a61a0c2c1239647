"""A limit on the whole of a call.

A socket's timeout starts anew with every byte and does not cover looking up a name, so it bounds no request.
"""

from __future__ import annotations

import queue
import threading
import time
from typing import Callable, TypeVar

Value = TypeVar("Value")


def finish_by(deadline: float, function: Callable[[], Value]) -> Value:
    """What `function` returns or raises, or TimeoutError at `deadline`. It is then left to end in its own thread."""
    outcomes: queue.SimpleQueue[tuple[Value] | Exception] = queue.SimpleQueue()

    def run() -> None:
        try:
            outcomes.put((function(),))
        except Exception as error:
            outcomes.put(error)

    if time.monotonic() < deadline:
        threading.Thread(target=run, daemon=True).start()
    try:
        outcome = outcomes.get(timeout=max(0.0, deadline - time.monotonic()))
    except queue.Empty:
        raise TimeoutError("timed out") from None
    if isinstance(outcome, Exception):
        raise outcome
    return outcome[0]
