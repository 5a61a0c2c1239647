"""Turns the API server's refusal of a manifest into findings."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..common.model import Finding
from ..common.schema import Served
from ..common.text import did_you_mean
from ..common.values import dig
from .api_errors import ApiError

UNKNOWN_FIELD = "unknown field"

_UNKNOWN = re.compile(r'unknown field "(.*?)"|(?:^|\s)\.(\S+): field not declared in schema')
_MISTYPED = re.compile(r"(?:^|\s)\.(\S+): expected (\w+)")
_UNDECODABLE = re.compile(r"cannot unmarshal (\w+) into Go struct field (\S+) of type (\S+)")
_DUMPED_VALUE = re.compile(r'^Invalid value: (?:"object"|"array"|\{.*\}|\[.*\]|map\[.*\]): ', re.DOTALL)
_TYPES = {"string": "text", "numeric": "a number", "boolean": "true or false", "list": "a list", "map": "a mapping"}


def explain(error: ApiError, served: Served) -> list[Finding]:
    """Raises `error` itself if it is not about the manifest, as when rights are missing."""
    details = error.status.get("details") or {}
    if error.code == 404 and details.get("kind") == "namespaces":
        message = f'namespace "{details.get("name")}" does not exist'
        return [Finding("metadata.namespace", message, "create it first, or in the same apply", reason="NotFound")]
    if error.code not in (400, 403, 413, 422) or error.lacks_rights:
        raise error
    findings = list(_undecodable(error.said, served)) or list(_causes(details))
    return findings or [Finding("", f"the cluster refuses it: {error.said}", reason=error.reason)]


def _undecodable(said: str, served: Served) -> Iterator[Finding]:
    for strict, applied in _UNKNOWN.findall(said):
        yield _unknown(strict or applied, served)
    for path, wanted in _MISTYPED.findall(said):
        yield _mistyped(path, wanted)
    for _, field, wanted in _UNDECODABLE.findall(said):
        yield _mistyped(field.partition(".")[2], wanted)


def _unknown(path: str, served: Served) -> Finding:
    *parents, name = (int(index) if index else key for index, key in re.findall(r"\[(\d+)\]|([^.\[]+)", path))
    siblings = dig(served.at(*parents), "properties", default={})
    hint = did_you_mean(str(name), siblings) or f"the cluster's {served.api.api_version} has no such field"
    return Finding(path, UNKNOWN_FIELD, hint)


def _mistyped(path: str, wanted: str) -> Finding:
    hint = {"string": "put the value in quotes", "numeric": "write it without quotes"}.get(wanted, "")
    return Finding(path, f"must be {_TYPES.get(wanted, wanted)}", hint)


def _causes(details: dict[str, list[dict[str, str]]]) -> Iterator[Finding]:
    for cause in details.get("causes", ()):
        path, message = cause.get("field", "").replace("<nil>", ""), cause.get("message", "")
        # A leading dot marks the scale subresource's check, which repeats the schema's.
        if "some validation rules were not checked" in message or path.startswith("."):
            continue
        message = _DUMPED_VALUE.sub("", message).replace(f"{path} in body ", "")
        if message == "Required value":
            message = "is required"
        reason = (
            "Immutable" if re.search("immutable|may not change|updates to .* are forbidden", message) else "Invalid"
        )
        yield Finding(path, message[:1].lower() + message[1:], reason=reason)
