"""Builds a document's value from a parser's events, and remembers where each part of it stands.

There is no recursion here, so the nesting limit is met before any stack is.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from sys import intern
from typing import Any, NamedTuple

from ...module_utils.common.model import Finding
from ...module_utils.common.values import as_text, clone
from ...module_utils.kinds.rules.fields import RENDER_IT, child, shown
from .limits import DEEPEST, VALUE_BYTES, Budget, InputError, too_deep

#: A line, and then: the marks of a mapping or list by key or position, how the file spells a value that is
#: not text, or None. It is a plain tuple because there is one for every value.
Mark = tuple[int, Any]

MERGE = object()  #: Stands for the key "<<".
_NO_KEY = object()


class Parsed(NamedTuple):
    value: Any
    mark: Mark | None
    problems: list[Finding]


class _Anchored(NamedTuple):
    value: Any
    detail: Any
    weight: int
    height: int


@dataclass(slots=True)
class _Open:
    """A mapping or list whose end is still to come."""

    value: Any
    line: int
    anchor: str | None
    weight_before: int
    marks: dict[Any, Mark] = field(default_factory=dict)
    key: Any = _NO_KEY
    key_line: int = 0
    height: int = 1
    merged: tuple[tuple[Any, Any], ...] = ()


class Builder:
    """One document."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._stack = [_Open([], 0, None, 0)]
        self._anchors: dict[str, _Anchored] = {}
        self._problems: list[Finding] = []
        self._weight = 0

    @property
    def depth(self) -> int:
        return len(self._stack) - 1

    def finish(self) -> Parsed:
        root = self._stack[0]
        # Aliases share their anchor's value until the limits are known to hold.
        value = clone(root.value[0]) if self._anchors else root.value[0]
        return Parsed(value, root.marks[0], self._problems)

    def open(self, empty: Any, line: int, anchor: str | None = None) -> None:
        if len(self._stack) > DEEPEST:
            raise too_deep(line)
        self._budget.spend_value(line)
        self._stack.append(_Open(empty, line, anchor, self._weight))
        self._weight += VALUE_BYTES

    def close(self) -> None:
        done = self._stack.pop()
        for source, marks in done.merged:
            for key in source:
                if key not in done.value:
                    done.value[key], done.marks[key] = source[key], marks[key]
        if done.anchor:
            self._anchors[done.anchor] = _Anchored(
                done.value, done.marks, self._weight - done.weight_before, done.height
            )
        self._rise(done.height)
        self._add(done.value, done.line, done.marks)

    def scalar(self, value: Any, spelling: str, line: int, anchor: str | None = None) -> None:
        self._budget.spend_value(line)
        self._weight += VALUE_BYTES + len(spelling)
        detail = None if isinstance(value, str) else spelling
        if anchor:
            self._anchors[anchor] = _Anchored(value, detail, VALUE_BYTES + len(spelling), 0)
        self._add(value, line, detail)

    def alias(self, anchor: str, line: int) -> None:
        if anchor not in self._anchors:
            hint = 'define the anchor earlier in the same document, or quote text that starts with "*"'
            # Its name is not shown: it may be a password that starts with an asterisk.
            raise InputError("an alias refers to no finished anchor", hint, line)
        value, detail, weight, height = self._anchors[anchor]
        if self.depth + height > DEEPEST:
            raise too_deep(line)
        self._budget.spend_alias(weight, line)
        self._weight += weight
        self._rise(height)
        self._add(value, line, detail)

    def _rise(self, height: int) -> None:
        parent = self._stack[-1]
        parent.height = max(parent.height, height + 1)

    def _add(self, value: Any, line: int, detail: Any) -> None:
        parent = self._stack[-1]
        if isinstance(parent.value, list):
            parent.marks[len(parent.value)] = (line, detail)
            parent.value.append("<<" if value is MERGE else value)
        elif parent.key is _NO_KEY:
            # Thousands of documents repeat the same few keys.
            parent.key = intern(value) if isinstance(value, str) else self._other_key(value, line, detail)
            parent.key_line = line
            if parent.key in parent.marks:
                message = f"duplicate key {shown(parent.key)}, first given on line {parent.marks[parent.key][0]}"
                between = ', or put "---" between the documents' if self.depth == 1 else ""
                self._report(message, f"keep one of the two{between}", line)
        elif parent.key is MERGE:
            parent.merged += _merge_sources(value, detail, line)
            parent.key = _NO_KEY
        else:
            parent.value[parent.key] = "<<" if value is MERGE else value
            parent.marks[parent.key] = (parent.key_line, detail)
            parent.key = _NO_KEY

    def _other_key(self, value: Any, line: int, spelling: Any) -> object:
        """JSON's keys are text. kubectl converts others without a word, even `on` to "true"."""
        if value is MERGE:
            return value
        if isinstance(value, (dict, list)):
            raise InputError('a key is itself a mapping or a list, as happens with "{{ }}"', RENDER_IT, line)
        if as_text(value) != spelling:
            self._stack[-1].key = spelling
            self._report(f"YAML reads the unquoted key {spelling} as {shown(value)}", f'write "{spelling}"', line)
        return str(spelling)

    def _report(self, message: str, hint: str, line: int) -> None:
        path = ""
        for level in self._stack[1:]:
            if isinstance(level.value, list):
                path = child(path, len(level.value))
            elif isinstance(level.key, str):
                path = child(path, level.key)
        self._problems.append(Finding(path, message, hint, line=line))


def _merge_sources(value: Any, marks: Any, line: int) -> tuple[tuple[Any, Any], ...]:
    if isinstance(value, dict):
        return ((value, marks),)
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        return tuple((item, marks[position][1]) for position, item in enumerate(value))
    raise InputError('"<<" is followed by something other than mappings', "write <<: *anchor", line)
