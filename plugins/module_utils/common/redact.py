"""Keeps known credentials out of messages, which may quote anything that a server or a controller said."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from .model import MASK, Result
from .values import dig

#: Masking anything shorter would mangle ordinary words and numbers.
SHORTEST_SECRET = 4
_URL = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]{0,30}://)(\S+)")
_MESSAGE_KEYS = frozenset(("msg", "message", "hint", "warnings"))


class Redactor:
    def __init__(self) -> None:
        self._secrets: frozenset[str] = frozenset()  # Replaced, never changed: watch threads add refreshed tokens.

    def add(self, *secrets: object) -> None:
        self._secrets |= {secret for secret in secrets if isinstance(secret, str) and len(secret) >= SHORTEST_SECRET}

    def add_masked(self, clear: Any, masked: Any) -> None:
        """Add each value of `clear` that its masked copy hides, but not its name, which a bucket often shares."""
        public = (dig(clear, "metadata", "name"), dig(clear, "metadata", "namespace"))
        self.add(*(value for value in _hidden(clear, masked) if value not in public))

    def text(self, text: str) -> str:
        for secret in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(secret, MASK)
        return text

    def messages(self, result: Result) -> Result:
        """`result` with its prose masked. Names and other data stay whole, even if one equals a password."""
        return dict(self._walk(result, prose=False)) if self._secrets else result

    def _walk(self, value: Any, prose: bool) -> Any:
        if isinstance(value, dict):
            return {key: self._walk(item, key in _MESSAGE_KEYS) for key, item in value.items()}
        if isinstance(value, list):
            return [self._walk(item, prose) for item in value]
        return self.text(value) if prose and isinstance(value, str) else value


def without_url_secrets(text: str) -> str:
    return _URL.sub(lambda url: url[1] + masked_address(url[2]), text) if "://" in text else text


def masked_address(address: str) -> str:
    """`address` is a URL without its scheme. Passwords are often not escaped, so they may hold "/", "?" and "@"."""
    user, at, rest = address.rpartition("@")
    if "?" in user:
        return MASK
    place, question_mark, _ = rest.partition("?")
    return (f"{MASK}@" if at else "") + place + (f"?{MASK}" if question_mark else "")


def _hidden(clear: Any, masked: Any) -> Iterator[Any]:
    if clear is masked or clear == masked:
        return
    if isinstance(clear, dict):
        for key, value in clear.items():
            yield from _hidden(value, masked.get(key, value) if isinstance(masked, dict) else None)
    elif isinstance(clear, list):
        for value, twin in zip(clear, masked if isinstance(masked, list) else [None] * len(clear)):
            yield from _hidden(value, twin)
    else:
        yield clear
