"""How much input one task takes. Each limit is far above real use, and is enforced before the work that it bounds."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import chain

MIB = 1024 * 1024
MOST_BYTES = 32 * MIB
MOST_VALUES = 2_000_000
DEEPEST = 100
#: What all aliases together may stand for, counting each value's text and VALUE_BYTES more.
MOST_ALIASED_BYTES = 16 * MIB
VALUE_BYTES = 8
_TOO_DEEP = (f"the document is nested more than {DEEPEST} levels deep", "flatten it")
_SPLIT = "split it over several tasks"


class InputError(Exception):
    """A file, or one document in it, cannot be read."""

    def __init__(self, message: str, hint: str, line: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.line = line


class OverLimit(InputError):
    """The input as a whole is too much, so nothing more is read."""


def too_deep(line: int | None = None) -> InputError:
    return InputError(*_TOO_DEEP, line)


def too_many_values(line: int | None = None) -> OverLimit:
    return OverLimit(f"the input has more than the limit of {MOST_VALUES:,} values", _SPLIT, line)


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

    def spend_value(self, line: int | None, count: int = 1) -> None:
        self.values -= count
        if self.values < 0:
            raise too_many_values(line)

    def spend_data(self, documents: object) -> None:
        """For input that Ansible has parsed. A part that aliases repeat counts each time, and is walked once."""
        values, size, _ = _measure(documents, 0, {})
        self.spend_bytes(size)
        self.spend_value(None, values)

    def spend_alias(self, weight: int, line: int) -> None:
        self._aliased -= weight
        if self._aliased < 0:
            message = f"aliases stand for more than the limit of {MOST_ALIASED_BYTES // MIB} MiB"
            raise OverLimit(message, "look for aliases of values that hold aliases themselves", line)


def _measure(data: object, depth: int, known: dict[int, tuple[int, int, int]]) -> tuple[int, int, int]:
    """How many values `data` has, the bytes of its texts, and how deeply it is nested."""
    if isinstance(data, str):
        return 1, len(data) if data.isascii() else len(data.encode(errors="replace")), 0
    if not isinstance(data, (list, Mapping)):
        return 1, 0, 0
    values, size, height = known.get(id(data), (1, 0, 1))
    if depth + height - 1 > DEEPEST:
        raise OverLimit(*_TOO_DEEP)
    if id(data) not in known:
        for item in data if isinstance(data, list) else chain(data, data.values()):
            inner = _measure(item, depth + 1, known)
            values, size, height = values + inner[0], size + inner[1], max(height, inner[2] + 1)
            if values > MOST_VALUES:
                raise too_many_values()
        known[id(data)] = values, size, height
    return values, size, height
