"""Keeps Python's cycle collector out of bulk work."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

#: New objects between two searches for cycles. Not "never": a long wait must still free its exceptions.
THRESHOLD = 200_000


@contextmanager
def rare_garbage_collection() -> Iterator[None]:
    """Documents hold no cycles, yet at Python's default the search for them takes a third of a large input's time."""
    thresholds = gc.get_threshold()
    gc.set_threshold(THRESHOLD)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
