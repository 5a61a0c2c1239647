"""Kubernetes' formats for names, label keys and label values."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...common.model import ERROR, Finding
from .fields import RENDER_IT, not_text, shown

_LABEL = "[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_SUBDOMAIN = rf"{_LABEL}(?:\.{_LABEL})*"
_WORD = "[A-Za-z0-9](?:[-A-Za-z0-9_.]*[A-Za-z0-9])?"
_ENDS = "starting and ending with a letter or digit"


class Format(NamedTuple):
    noun: str
    longest: int
    pattern: re.Pattern[str]
    advice: str

    def accepts(self, text: str) -> bool:
        return len(text) <= self.longest and self.pattern.fullmatch(text) is not None

    def check(self, value: Any, path: str, severity: str = ERROR) -> Iterator[Finding]:
        """At most one finding. None stands for a field that is left out, and passes."""
        if value is None:
            return
        if not isinstance(value, str):
            yield not_text(value, path)
        elif len(value) > self.longest:
            message = f"is {len(value)} characters long, and a {self.noun} has at most {self.longest}"
            yield Finding(path, message, "shorten it", severity)
        elif not self.pattern.fullmatch(value):
            yield Finding(path, f"{shown(value)} is not a valid {self.noun}", self._hint(value), severity)

    def _hint(self, text: str) -> str:
        if "{{" in text:
            return RENDER_IT
        dashed = re.sub(r"[\s_]+", "-", text.strip())
        guess = next(filter(self.accepts, (text.strip(), text.lower(), dashed, dashed.lower())), None)
        return f"use {self.advice}" + (f', as in "{guess}"' if guess else "")


SUBDOMAIN = Format("name", 253, re.compile(_SUBDOMAIN), f'lower-case letters, digits, "-" and ".", {_ENDS}')
DNS_LABEL = Format("name", 63, re.compile(_LABEL), f'lower-case letters, digits and "-", {_ENDS}')
DNS_1035_LABEL = Format(
    "name",
    63,
    re.compile(f"(?=[a-z]){_LABEL}"),
    'lower-case letters, digits and "-", starting with a letter and ending with a letter or digit',
)
#: All that is asked of the names of some of Kubernetes' own kinds, such as the ClusterRole system:node.
PATH_SEGMENT = Format("name", 2048, re.compile(r"(?!\.\.?\Z)[^/%]+"), 'a name without "/" and "%"')
LABEL_VALUE = Format("label value", 63, re.compile(f"(?:{_WORD})?"), f'letters, digits, "-", "_" and ".", {_ENDS}')
QUALIFIED_NAME = Format(
    "key",
    253 + 1 + 63,
    re.compile(rf"(?:(?=[^/]{{1,253}}/){_SUBDOMAIN}/)?(?=.{{1,63}}\Z){_WORD}"),
    f'at most 63 letters, digits, "-", "_" and ".", {_ENDS}, after an optional lower-case prefix such as example.com/',
)


def check_reference(value: Any, path: str, severity: str = ERROR) -> Iterator[Finding]:
    """The name of another object, in a field where empty text means none."""
    if value != "":
        yield from SUBDOMAIN.check(value, path, severity)
