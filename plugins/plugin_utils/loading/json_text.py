"""JSON text to documents. YAML's parser would refuse some JSON, such as escaped emoji and values in a row."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from .limits import Budget, InputError, too_deep
from .scalars import as_sent
from .tree import Builder, Parsed

LOOKS_LIKE_JSON = re.compile(r"\s*[{\[/]")  # A slash starts the comment that JSON must not have.
_SPACE = re.compile(r"[ \t\n]*")
_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[][{}\n]|[^][{}\s,:"]+')


def json_problem(text: str) -> InputError | None:
    """Why `text` is not one or more JSON values, if it is not."""
    # Nothing is kept or converted yet: the limits apply only once parse_json reads it.
    decoder = json.JSONDecoder(object_pairs_hook=len, parse_int=len, parse_float=len)
    position = _skip_space(text, 0)
    try:
        while position < len(text):
            position = _skip_space(text, decoder.raw_decode(text, position)[1])
    except json.JSONDecodeError as error:
        what = error.msg.removesuffix(" at").removesuffix(" starting")
        message = f"not valid JSON: {what[0].lower()}{what[1:]} at column {error.colno}"
        return InputError(message, "check the commas, quotes and brackets there; JSON has no comments", error.lineno)
    except RecursionError:
        return too_deep()
    return None


def parse_json(text: str, budget: Budget) -> Iterator[Parsed]:
    """For text in which `json_problem` found none."""
    builder, line = Builder(budget), 1
    for match in _TOKEN.finditer(text):
        token = match.group()
        if token == "\n":
            line += 1
            continue
        if token in ("{", "["):
            builder.open({} if token == "{" else [], line)
        elif token in ("}", "]"):
            builder.close()
        else:
            builder.scalar(_scalar(token, line), token, line)
        if not builder.depth:
            yield builder.finish()
            builder = Builder(budget)


def _scalar(token: str, line: int) -> Any:
    if token[0] == '"' and "\\" not in token:
        return token[1:-1]
    try:
        value = json.loads(token)
    except ValueError:
        value = math.inf
    if isinstance(value, str):  # Like Go, replace half of a surrogate pair, which could not be printed.
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError("a number is beyond what JSON can hold", "put it in quotes", line)
    return as_sent(value) if isinstance(value, float) else value


def _skip_space(text: str, position: int) -> int:
    match = _SPACE.match(text, position)
    return match.end() if match else position
