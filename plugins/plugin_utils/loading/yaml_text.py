"""YAML text to documents. As kubectl does, it is cut at each "---" first, so one broken document hides no other."""

from __future__ import annotations

import base64
import math
import re
from collections.abc import Callable, Iterator
from typing import Any

import yaml

from ...module_utils.kinds.rules.fields import RENDER_IT
from .limits import Budget, InputError, OverLimit, too_deep
from .scalars import resolve
from .tree import Builder, Parsed

Decrypt = Callable[[str], str]

Parser = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_DOCUMENT_START = re.compile(r"^(?=---(?:[ \t]|$))", re.MULTILINE)
_NO_CONTENT = re.compile(r"(?:---)?(?:[ \t]*(?:#.*)?\n|%.*\n)*")
_STANDARD_TAG = "tag:yaml.org,2002:"
_TEXT_TAGS = ("!", "!unsafe", f"{_STANDARD_TAG}str", f"{_STANDARD_TAG}timestamp")
_RESOLVED_TAGS = tuple(_STANDARD_TAG + name for name in ("int", "float", "bool", "null", "merge"))


def parse_yaml(text: str, budget: Budget, decrypt: Decrypt) -> Iterator[Parsed | InputError]:
    first_line = 1
    for part in _DOCUMENT_START.split(text):
        try:
            if not _NO_CONTENT.fullmatch(part):
                yield from _documents(part, first_line, budget, decrypt)
        except OverLimit:
            raise
        except InputError as problem:
            yield problem
        except yaml.YAMLError as error:
            yield _explain(error, part, first_line)
        first_line += part.count("\n")


def _documents(text: str, first_line: int, budget: Budget, decrypt: Decrypt) -> Iterator[Parsed]:
    builder = Builder(budget)
    event: Any
    for event in iter(Parser(text).get_event, None):
        kind = type(event)
        if kind is yaml.ScalarEvent:
            line = event.start_mark.line + first_line
            builder.scalar(_scalar(event, line, decrypt), event.value, line, event.anchor)
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            builder.open({} if kind is yaml.MappingStartEvent else [], event.start_mark.line + first_line, event.anchor)
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            builder.close()
        elif kind is yaml.AliasEvent:
            builder.alias(event.anchor, event.start_mark.line + first_line)
        elif kind is yaml.DocumentEndEvent:
            yield builder.finish()
            builder = Builder(budget)


def _scalar(event: Any, line: int, decrypt: Decrypt) -> Any:
    if event.tag is None and event.style:
        return event.value
    if event.tag is not None and event.tag not in _RESOLVED_TAGS:
        return _tagged(event.tag, event.value, line, decrypt)
    value = resolve(event.value)
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"{event.value} is a number that JSON cannot hold", "put it in quotes", line)
    return value


def _tagged(tag: str, text: str, line: int, decrypt: Decrypt) -> str:
    if tag in _TEXT_TAGS:
        return text
    try:
        if tag == "!vault":
            return decrypt(text)
        if tag == f"{_STANDARD_TAG}binary":
            return base64.b64decode(text).decode()
    except InputError as problem:
        raise InputError(problem.message, problem.hint, line) from None
    except ValueError:
        raise InputError("a !!binary value is not text in base64", "remove the tag", line) from None
    # The tag is not shown: it may be a password that starts with an exclamation mark.
    raise InputError("a value has a YAML tag that manifests do not know", 'quote text that starts with "!"', line)


def _explain(error: yaml.YAMLError, text: str, first_line: int) -> InputError:
    """The parser's complaint in plain words. The line itself is never quoted, since it may hold a credential."""
    if isinstance(error, yaml.reader.ReaderError):
        code = error.character if isinstance(error.character, int) else ord(error.character)
        line = first_line + text.count("\n", 0, max(0, text.find(chr(code))))
        return InputError(f"the control character U+{code:04X} is not allowed in YAML", "remove it", line)
    mark, context = getattr(error, "problem_mark", None), getattr(error, "context_mark", None)
    problem = str(getattr(error, "problem", None) or "it cannot be parsed")
    if context and ("expected ':'" in problem or "end of stream" in problem):
        mark = context  # Where the key or the quoted text began, not where the parser gave up on it.
    lines = text.split("\n")
    row = min(mark.line, len(lines) - 1) if mark else 0
    culprit = lines[row]
    if "nesting depth" in problem:  # Newer libyaml has a limit of its own, and looks ahead.
        return too_deep(first_line + row)
    if re.match(r"[ -]*\t", culprit):
        return InputError("a tab is used for indentation, which YAML forbids", "indent with spaces", first_line + row)
    return InputError(
        f"not valid YAML: {problem}",
        _advice(problem, culprit, "\n".join(lines[max(0, row - 1) : row + 1])),
        first_line + row,
    )


def _advice(problem: str, line: str, with_previous: str) -> str:
    if "{{" in line or "{%" in line:
        return RENDER_IT
    if line.startswith(("<<<<<<<", "=======", ">>>>>>>")):
        return "resolve the merge conflict"
    if line.startswith("```"):
        return "remove the Markdown fence around the manifest"
    if "\u00a0" in with_previous:
        return "replace the non-breaking spaces here or just above with ordinary ones"
    if "end of stream" in problem:
        return "close the quotes that open on this line"
    return 'check the indentation here and just above, and quote text that holds ": " or starts with a symbol'
