"""How much input one task takes. Each limit is far above real use, and is enforced before the work that it bounds."""

from __future__ import annotations

MIB = 1024 * 1024
MOST_BYTES = 32 * MIB
MOST_VALUES = 2_000_000
DEEPEST = 100
#: What all aliases together may stand for, counting each value's text and VALUE_BYTES more.
MOST_ALIASED_BYTES = 16 * MIB
VALUE_BYTES = 8


class Unreadable(Exception):
    """A file, or one document in it, cannot be read."""

    def __init__(self, message: str, hint: str, line: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.line = line


class OverLimit(Unreadable):
    """The input as a whole is too much, so nothing more is read."""


def too_deep(line: int | None = None) -> Unreadable:
    return Unreadable(f"the document is nested more than {DEEPEST} levels deep", "flatten it", line)


class Budget:
    """What is left of the limits that a task's files share."""

    def __init__(self) -> None:
        self.bytes = MOST_BYTES
        self.values = MOST_VALUES
        self._aliased = MOST_ALIASED_BYTES

    def spend_bytes(self, count: int) -> None:
        self.bytes -= count
        if self.bytes < 0:
            raise OverLimit(f"the input is larger than the limit of {MOST_BYTES // MIB} MiB", _SPLIT)

    def spend_value(self, line: int) -> None:
        self.values -= 1
        if self.values < 0:
            raise OverLimit(f"the input has more than the limit of {MOST_VALUES:,} values", _SPLIT, line)

    def spend_alias(self, weight: int, line: int) -> None:
        self._aliased -= weight
        if self._aliased < 0:
            message = f"aliases stand for more than the limit of {MOST_ALIASED_BYTES // MIB} MiB"
            raise OverLimit(message, "look for aliases of values that hold aliases themselves", line)


_SPLIT = "split it over several tasks"
