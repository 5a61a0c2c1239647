"""A TOML reader that remembers where each statement stands, so that a file can be edited in place.

Hosts may have Python 3.9 and no pip, which rules out tomllib and tomlkit. Errors give a line and never
quote the file, as containerd's may hold registry passwords.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

Key = tuple[str, ...]
Table = dict[str, Any]

_SPACE = re.compile(r"[ \t]*")
_FILLER = re.compile(r"(?:[ \t\r\n]+|#[^\n]*)*")
_LINE_END = re.compile(r"[ \t]*(?:#[^\n]*)?(?:\r?\n|\Z)")
_STRAY_SPACE = re.compile(r"[ \t]*([^\S \t\r\n]|\r(?!\n)|[\u200b\ufeff])")
_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")
_STRING = re.compile(
    r'"""(?:\r?\n)?(?P<long_basic>(?:[^"\\]|\\.|"(?!""))*"{0,2})"""'
    r"|'''(?:\r?\n)?(?P<long_literal>(?:[^']|'(?!''))*'{0,2})'''"
    r'|"(?P<basic>(?:[^"\\\n]|\\[^\n])*)"'
    r"|'(?P<literal>[^'\n]*)'",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:[ \t]*\n[ \t\n]*|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|(.))", re.DOTALL)
_ESCAPED = {"b": "\b", "t": "\t", "n": "\n", "f": "\f", "r": "\r", '"': '"', "\\": "\\"}
_DATE_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:[Tt ]\d\d:[\d:.]+(?:[Zz]|[+-]\d\d:\d\d)?)?|\d\d:\d\d:[\d.]+")
_WORD = re.compile(r"[\w.+-]+")
_FLOAT = re.compile(r"[+-]?(?:inf|nan|\d[\d_]*(?:\.[\d_]+(?:[eE][+-]?[\d_]+)?|[eE][+-]?[\d_]+))")
_DEEPEST = 32  # containerd needs under ten levels.


class TomlError(Exception):
    pass


class TomlDateTime(str):
    """A date or a time, kept as it was written."""


@dataclass(frozen=True)
class TomlStatement:
    """A table header or a `key = value` pair, with its offsets in the text."""

    table: Key
    path: Key
    start: int
    end: int
    value: slice | None = None

    @property
    def is_header(self) -> bool:
        return self.value is None


def parse(text: str) -> tuple[Table, list[TomlStatement]]:
    return _TomlParser(text).document()


def lookup(table: Any, path: Key) -> Any:
    """The value at a path, or None."""
    for name in path:
        table = table.get(name) if isinstance(table, dict) else None
    return table


class _TomlParser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.first = self.position = 1 if text.startswith("\ufeff") else 0
        # Identities of the tables that no later header may define, and of those that nothing may extend.
        self.defined: set[int] = set()
        self.sealed: set[int] = set()
        self.depth = 0

    def document(self) -> tuple[Table, list[TomlStatement]]:
        root: Table = {}
        current = root
        table: Key = ()
        statements = []
        while self.match(_FILLER) and self.position < len(self.text):
            start = max(self.text.rfind("\n", 0, self.position) + 1, self.first)
            if self.take("["):
                table, current = self.header(root)
                path, value = table, None
            else:
                key, value = self.pair(current)
                path = table + key
            if not self.match(_LINE_END):
                raise self.error("expected the end of the line")
            statements.append(TomlStatement(table, path, start, self.position, value))
        return root, statements

    def header(self, root: Table) -> tuple[Key, Table]:
        is_array = self.take("[")
        key = self.key()
        self.expect("]]" if is_array else "]")
        parent = root
        for name in key[:-1]:
            parent = self.child(parent, name)
        if is_array:
            members = parent.setdefault(key[-1], [])
            if not isinstance(members, list) or id(members) in self.sealed:
                raise self.error("this name already has a value")
            members.append({})
        table = self.child(parent, key[-1])
        if id(table) in self.defined:
            raise self.error("this table is defined twice")
        self.defined.add(id(table))
        return key, table

    def child(self, parent: Table, name: str) -> Table:
        child = parent.setdefault(name, {})
        if isinstance(child, list) and id(child) not in self.sealed:
            child = child[-1]
        if not isinstance(child, dict) or id(child) in self.sealed:
            raise self.error("this name already has a value")
        return child

    def pair(self, table: Table) -> tuple[Key, slice]:
        key = self.key()
        self.expect("=")
        self.match(_SPACE)
        for name in key[:-1]:
            table = self.child(table, name)
            self.defined.add(id(table))
        if key[-1] in table:
            raise self.error("this key is defined twice")
        start = self.position
        with self.deeper(len(key) - 1):
            table[key[-1]] = self.value()
        return key, slice(start, self.position)

    def key(self) -> Key:
        names: list[str] = []
        while not names or self.take("."):
            self.match(_SPACE)
            if bare := self.match(_BARE_KEY):
                names.append(bare.group())
            elif quoted := self.match(_STRING):
                names.append(self.string(quoted))
            else:
                raise self.error("expected a key")
            self.match(_SPACE)
        with self.deeper(len(names)):
            return tuple(names)

    def value(self) -> Any:
        if quoted := self.match(_STRING):
            return self.string(quoted)
        with self.deeper(1):
            if self.take("["):
                return self.collection([], "]")
            if self.take("{"):
                return self.collection({}, "}")
        if date_time := self.match(_DATE_TIME):
            return TomlDateTime(date_time.group())
        found = self.match(_WORD)
        word = found.group() if found else ""
        if word in ("true", "false"):
            return word == "true"
        try:
            return float(word) if _FLOAT.fullmatch(word) else int(word, 0)
        except ValueError:
            raise self.error("expected a value; text needs straight quotes, and booleans are lower case") from None

    def collection(self, members: list[Any] | Table, closer: str) -> Any:
        """An array or an inline table. Like containerd 1.x, this lets the latter span lines."""
        while self.match(_FILLER) and not self.take(closer):
            if isinstance(members, list):
                members.append(self.value())
            else:
                self.pair(members)
            self.match(_FILLER)
            if not self.take(","):
                self.expect(closer)
                break
        self.sealed.add(id(members))
        return members

    @contextmanager
    def deeper(self, levels: int) -> Iterator[None]:
        if self.depth + levels > _DEEPEST:
            raise self.error(f"it is nested more than {_DEEPEST} levels deep")
        self.depth += levels
        yield
        self.depth -= levels

    def string(self, found: re.Match[str]) -> str:
        style = str(found.lastgroup)
        body = found.group(style).replace("\r\n", "\n")
        return body if style.endswith("literal") else _ESCAPE.sub(self.unescape, body)

    def unescape(self, escape: re.Match[str]) -> str:
        short, long, letter = escape.groups()
        try:
            return chr(int(short or long, 16)) if short or long else _ESCAPED[letter] if letter else ""
        except (KeyError, ValueError, OverflowError):
            raise self.error("a backslash starts no known escape") from None

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self.text, self.position)
        if found:
            self.position = found.end()
        return found

    def take(self, token: str) -> bool:
        found = self.text.startswith(token, self.position)
        self.position += len(token) if found else 0
        return found

    def expect(self, token: str) -> None:
        if not self.take(token):
            raise self.error(f'expected "{token}"')

    def error(self, reason: str) -> TomlError:
        line = self.text.count("\n", 0, self.position) + 1
        if stray := _STRAY_SPACE.match(self.text, self.position):
            reason = f"it has the invisible character U+{ord(stray[1]):04X}"
        return TomlError(f"line {line}: {reason}")
