"""Makes messages safe to paste. They may quote anything that a server or a controller said."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import Any, Callable

from .masking import mask_urls
from .model import MASK, Result
from .text import one_line, visible
from .values import dig

#: Masking anything shorter would mangle ordinary words and numbers.
SHORTEST_SECRET = 4
_MESSAGE_KEYS = frozenset(("msg", "message", "hint", "warnings"))
#: Copies of objects. A playbook may write them back, and callbacks print them escaped, so control characters stay.
_OBJECT_KEYS = frozenset(("resource", "diff"))


class Redactor:
    """Masking a text takes time in its length, however many secrets there are. Watch threads may add some meanwhile."""

    def __init__(self) -> None:
        self._secrets: set[str] = set()
        #: The lengths of the secrets that start with the same characters.
        self._lengths: dict[str, set[int]] = {}

    def add(self, *secrets: object) -> None:
        for secret in secrets:
            if isinstance(secret, str) and secret not in self._secrets:
                # A file's last line break is seldom quoted, and a Cause puts its message on one line.
                for form in {secret, secret.strip(), one_line(secret)}:
                    if len(form) >= SHORTEST_SECRET:
                        self._secrets.add(form)
                        self._lengths.setdefault(form[:SHORTEST_SECRET], set()).add(len(form))

    def add_masked(self, clear: Any, masked: Any) -> None:
        """Add each value of `clear` that its masked copy hides, but not its name, which a bucket often shares."""
        public = (dig(clear, "metadata", "name"), dig(clear, "metadata", "namespace"))
        self.add(*(value for value in _hidden(clear, masked) if value not in public))

    def text(self, text: str) -> str:
        """`text` without credentials, and with no control character but the line feed."""
        return "\n".join(map(visible, self._without_credentials(text).split("\n")))

    def messages(self, result: Result) -> Result:
        """`result` with its prose made safe. Names and other data stay whole, even if one equals a password."""
        return dict(self._walk(result, cache(self.text), prose=False))

    def _walk(self, value: Any, clean: Callable[[str], str], prose: bool) -> Any:
        if isinstance(value, dict):
            return {
                key: self._walk(item, self._without_credentials if key in _OBJECT_KEYS else clean, key in _MESSAGE_KEYS)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self._walk(item, clean, prose) for item in value]
        return clean(value) if prose and isinstance(value, str) else value

    def _without_credentials(self, text: str) -> str:
        pieces, done = [], 0
        for start, end in self._occurrences(text):
            if start >= done:
                pieces += [text[done:start], MASK]
            done = max(done, end)
        return mask_urls("".join([*pieces, text[done:]]))

    def _occurrences(self, text: str) -> Iterator[tuple[int, int]]:
        for start in range(len(text) if self._secrets else 0):
            for length in tuple(self._lengths.get(text[start : start + SHORTEST_SECRET], ())):
                if text[start : start + length] in self._secrets:
                    yield start, start + length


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
