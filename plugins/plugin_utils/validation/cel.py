"""The second layer: a CRD's own CEL rules, run as the server runs them on a new object."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from ...module_utils.common.model import ERROR, Finding, Manifest
from ...module_utils.kinds.rules.fields import entries, path_of
from .keywords import unchecked
from .pruning import Site

try:
    from cel_expr_python import cel
    from cel_expr_python.ext import ext_lists, ext_optional, ext_strings

    HAS_CEL = True
except ImportError:
    HAS_CEL = False

_STRING_OR_OLD_SELF = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|(?<![.\w])(oldSelf)\b""")
_NO_OLD_SELF = "optional.ofNonZeroValue(dyn(null))"
_ESCAPES = {"__underscores__": "__", "__dot__": ".", "__dash__": "-", "__slash__": "/"}
_LAST_FIELD = re.compile(r"(?:\.([\w-]+)|\[([^]]+)\])$")
#: The server hands these to rules as times, durations and bytes. The library cannot take the first two.
_CONVERTED_FORMATS = ("date", "date-time", "duration", "byte")


class _CannotRun(Exception):
    pass


class _MissingField(Exception):
    pass


class Rule:
    """One entry of x-kubernetes-validations."""

    def __init__(self, entry: Manifest, schema: Manifest) -> None:
        self._entry = entry
        self.text = str(entry.get("rule", ""))
        self.message = str(entry.get("message") or f"failed rule: {self.text}").strip()
        self._source = _for_a_new_object(self.text)
        #: A rule that compares with the stored object does not apply to a new one.
        self.applies = self._source == self.text or bool(entry.get("optionalOldSelf"))
        self._converted = next((name for name in _converted_fields(schema) if _mentions(self.text, name)), None)

    def check(self, site: Site, earlier: Sequence[Finding]) -> Finding | None:
        """A rule says nothing new about a field in which the `earlier` layers found an error."""
        try:
            if self._converted:
                raise _CannotRun(f"it reads {self._converted} as a time, a duration or bytes")
            if _evaluate(self._source, site.value) is True:
                return None
            finding = Finding(self._path(site), self._explained(site.value), "the CRD has this rule; change the value")
        except _MissingField as missing:
            message = f'the CRD\'s rule "{self.message}" reads {missing}, which is not set'
            finding = Finding(path_of(site.steps), message, "set that field")
        except _CannotRun as cause:
            finding = unchecked(path_of(site.steps), f'the CRD\'s rule "{self.message}"', str(cause))
        return None if any(self._reads(site, item.path) for item in earlier if item.severity == ERROR) else finding

    def _path(self, site: Site) -> str:
        below = re.findall(r"\['([^']*)'\]|\.([^.[]+)", str(self._entry.get("fieldPath", "")))
        return path_of((*site.steps, *(quoted or plain for quoted, plain in below)))

    def _explained(self, value: Any) -> str:
        if expression := self._entry.get("messageExpression"):
            try:
                return str(_evaluate(_for_a_new_object(str(expression)), value)).strip() or self.message
            except (_CannotRun, _MissingField):
                pass  # The server, too, falls back on the fixed message.
        return self.message

    def _reads(self, site: Site, path: str) -> bool:
        here = path_of(site.steps)
        below = path[len(here) :] if here else f".{path}"
        if not path.startswith(here) or below[:1] not in ("", ".", "["):
            return False
        field = _LAST_FIELD.search(re.sub(r"\[\d+\]", "", below))
        if field is None or (field.start() == 0 and "additionalProperties" in site.schema):
            return True
        return _mentions(self.text, field[1] or field[2])


class Rules:
    """The rules of one schema, each prepared when it is first needed."""

    def __init__(self) -> None:
        self._by_schema: dict[int, list[Rule]] = {}

    def at(self, site: Site) -> list[Rule]:
        if id(site.schema) not in self._by_schema:
            rules = (Rule(entry, site.schema) for _, entry in entries(site.schema["x-kubernetes-validations"], ""))
            self._by_schema[id(site.schema)] = [rule for rule in rules if rule.applies]
        return self._by_schema[id(site.schema)]


def _mentions(rule: str, field: str) -> bool:
    return field in rule and re.search(rf"(?<!\w){re.escape(field)}(?!\w)", rule) is not None


def _converted_fields(schema: Any, name: str = "self") -> Iterator[str]:
    if isinstance(schema, dict):
        if schema.get("format") in _CONVERTED_FORMATS:
            yield name
        for key in ("items", "additionalProperties"):
            yield from _converted_fields(schema.get(key), name)
        for key, field in schema.get("properties", {}).items():
            yield from _converted_fields(field, key)


def _for_a_new_object(source: str) -> str:
    return _STRING_OR_OLD_SELF.sub(lambda match: _NO_OLD_SELF if match[1] else match[0], source)


@cache
def _environment() -> Any:
    extensions = [ext_strings.ExtStrings(), ext_optional.ExtOptional(), ext_lists.ExtLists()]
    return cel.NewEnv(variables={"self": cel.Type.DYN}, extensions=extensions)


@cache
def _compiled(source: str) -> Any:
    """The program, or why there is none. Fields whose names CEL cannot spell are selected in back quotes."""

    def unescaped(field: re.Match[str]) -> str:
        return ".`" + re.sub(r"__([a-zA-Z]+)__", lambda escape: _ESCAPES.get(escape[0], escape[1]), field[1]) + "`"

    try:
        return _environment().compile(re.sub(r"\.(\w*__[a-zA-Z]+__\w*)", unescaped, source))
    except RuntimeError as error:
        unknown = re.search(r"undeclared reference to '([^']+)'", str(error))
        return f'the CEL library lacks Kubernetes\' "{unknown[1]}"' if unknown else "the CEL library cannot compile it"


def _evaluate(source: str, value: Any) -> Any:
    if not HAS_CEL:
        raise _CannotRun("the Python package cel-expr-python is not installed")
    program = _compiled(source)
    if isinstance(program, str):
        raise _CannotRun(program)
    try:
        outcome = program.eval(data={"self": value})
        result = outcome.value()
    except (RuntimeError, ValueError):
        raise _CannotRun("the value is too large or too odd for the CEL library") from None
    if result is True or outcome.type() != cel.Type.ERROR:
        return result
    if missing := re.search(r'Key not found in map : (".*")', result):
        raise _MissingField(missing[1])
    raise _CannotRun("the CEL library cannot evaluate it for this value")  # Its own words may quote the value.
