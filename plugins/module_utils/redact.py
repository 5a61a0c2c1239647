"""Keeps known credentials out of messages, which may quote anything that a server or a controller said."""

from __future__ import annotations

from typing import Any

from .model import MASK, Result

#: Masking anything shorter would mangle ordinary words and numbers.
SHORTEST_SECRET = 4
_MESSAGE_KEYS = frozenset(("msg", "message", "hint", "warnings"))


class Redactor:
    def __init__(self) -> None:
        self._secrets: frozenset[str] = frozenset()  # Replaced, never changed: watch threads add refreshed tokens.

    def add(self, *secrets: object) -> None:
        self._secrets |= {secret for secret in secrets if isinstance(secret, str) and len(secret) >= SHORTEST_SECRET}

    def add_masked(self, clear: Any, masked: Any) -> None:
        """Add each value of `clear` that its masked copy hides."""
        if clear is masked or clear == masked:
            return
        if isinstance(clear, dict):
            for key, value in clear.items():
                self.add_masked(value, masked.get(key, value) if isinstance(masked, dict) else None)
        elif isinstance(clear, list):
            for value, twin in zip(clear, masked if isinstance(masked, list) else [None] * len(clear)):
                self.add_masked(value, twin)
        else:
            self.add(clear)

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
