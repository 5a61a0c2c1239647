"""Node affinity and the selector terms that it is made of."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from ...common.model import ERROR, WARNING, Finding, Manifest
from ...common.text import counted
from .fields import entries, mapping, not_one_of, shown
from .names import LABEL_VALUE, QUALIFIED_NAME, SUBDOMAIN

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")
_WHOLE_NUMBER = re.compile(r"[+-]?[0-9]+")


def check_node_affinity(affinity: Any, path: str) -> Iterator[Finding]:
    yield from check_node_terms(mapping(affinity).get(REQUIRED), f"{path}.{REQUIRED}")
    for at, entry in entries(mapping(affinity).get(PREFERRED), f"{path}.{PREFERRED}"):
        weight = entry.get("weight")
        if isinstance(weight, (int, float)) and not 1 <= weight <= 100:
            yield Finding(f"{at}.weight", f"{shown(weight)} is out of range", "give a weight from 1 to 100")
        # Kubernetes admits a preference for a value that no label can have.
        yield from _check_term(mapping(entry.get("preference")), f"{at}.preference", bad_value=WARNING)


def check_node_terms(selector: Any, path: str) -> Iterator[Finding]:
    """A mapping with `nodeSelectorTerms`, one of which a node must match."""
    terms = mapping(selector).get("nodeSelectorTerms")
    if terms == []:
        yield Finding(f"{path}.nodeSelectorTerms", "must have at least one term", "add one, or remove the requirement")
    for at, term in entries(terms, f"{path}.nodeSelectorTerms"):
        if not any(term.values()):
            yield Finding(at, "an empty term matches no node", "add matchExpressions, or remove the term", WARNING)
        yield from _check_term(term, at, bad_value=ERROR)


def _check_term(term: Manifest, path: str, bad_value: str) -> Iterator[Finding]:
    for at, expression in entries(term.get("matchExpressions"), f"{path}.matchExpressions"):
        yield from QUALIFIED_NAME.check(expression.get("key"), f"{at}.key")
        operator, values = expression.get("operator"), _values(expression)
        if operator is not None and operator not in OPERATORS:
            yield not_one_of(operator, OPERATORS, f"{at}.operator")
        if values is not None:
            yield from _check_count(operator, len(values), f"{at}.values")
            for position, value in enumerate(values):
                yield from _check_value(operator, value, f"{at}.values[{position}]", bad_value)
    for at, field in entries(term.get("matchFields"), f"{path}.matchFields"):
        yield from _check_field(field, at)


def _values(requirement: Manifest) -> list[Any] | None:
    """None if they are no list."""
    values = requirement.get("values")
    return [] if values is None else values if isinstance(values, list) else None


def _check_count(operator: Any, count: int, path: str) -> Iterator[Finding]:
    if operator in ("In", "NotIn") and not count:
        yield Finding(path, f'operator "{operator}" needs at least one value', 'list some, or use "Exists"')
    elif operator in ("Exists", "DoesNotExist") and count:
        yield Finding(path, f'operator "{operator}" takes no values', 'remove them, or use "In" or "NotIn"')
    elif operator in ("Gt", "Lt") and count != 1:
        message = f'operator "{operator}" takes exactly one value, not {count}'
        yield Finding(path, message, 'give one whole number as text, such as ["4"]')


def _check_value(operator: Any, value: Any, path: str, severity: str) -> Iterator[Finding]:
    if problems := list(LABEL_VALUE.check(value, path, severity)):
        yield from problems
    elif operator in ("Gt", "Lt") and value is not None and not _WHOLE_NUMBER.fullmatch(value):
        message = f'{shown(value)} is not a whole number, so operator "{operator}" matches no node'
        yield Finding(path, message, 'give a whole number, or use "In"', WARNING)


def _check_field(field: Manifest, path: str) -> Iterator[Finding]:
    key, operator, values = field.get("key"), field.get("operator"), _values(field)
    if key is not None and key != "metadata.name":
        hint = 'use "metadata.name", or match a label with matchExpressions'
        yield Finding(f"{path}.key", f"{shown(key)} is not a field by which nodes can be selected", hint)
    if operator is not None and operator not in ("In", "NotIn"):
        yield not_one_of(operator, ("In", "NotIn"), f"{path}.operator")
    elif values is not None and len(values) != 1:
        message = f"has {counted(len(values), 'value')}, and matchFields takes exactly one"
        yield Finding(f"{path}.values", message, "write one term for each node")
    if key == "metadata.name":
        for position, value in enumerate(values or ()):
            yield from SUBDOMAIN.check(value, f"{path}.values[{position}]")
