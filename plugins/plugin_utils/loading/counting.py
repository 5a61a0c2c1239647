"""Counts the values in texts without building them, so that too many are refused in a fraction of the time."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, filterfalse, islice

import yaml

from .json_text import LOOKS_LIKE_JSON
from .limits import Budget, too_many_values
from .yaml_text import Parser

_JSON_VALUE = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[\[{]|[^][{}\s,:"]+')
_NO_VALUE = frozenset(
    (
        *(yaml.StreamStartEvent, yaml.DocumentStartEvent, yaml.AliasEvent),
        *(yaml.StreamEndEvent, yaml.DocumentEndEvent, yaml.MappingEndEvent, yaml.SequenceEndEvent),
    )
)


def refuse_too_many_values(texts: Sequence[str], budget: Budget) -> None:
    """Most input has so few separators that it needs no counting: each brings at most two values."""
    if sum(2 * text.count(separator) + 1 for text in texts for separator in ":,-?[{") > budget.values:
        values = chain.from_iterable(map(_values, texts))
        if next(islice(values, budget.values, None), None):
            raise too_many_values()


def _values(text: str) -> Iterator[object]:
    if LOOKS_LIKE_JSON.match(text):
        yield from _JSON_VALUE.finditer(text)
        return
    with suppress(yaml.YAMLError):  # Reading the text reports it, and counts what follows.
        yield from filterfalse(_NO_VALUE.__contains__, map(type, iter(Parser(text).get_event, None)))
