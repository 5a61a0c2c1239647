"""A pod's tolerations."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...common.model import Finding, Manifest
from .fields import entries, not_one_of, not_text
from .names import LABEL_VALUE, QUALIFIED_NAME

OPERATORS = ("Equal", "Exists")
EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")


def check_tolerations(tolerations: Any, path: str) -> Iterator[Finding]:
    for at, toleration in entries(tolerations, path):
        # To Kubernetes, empty text is the same as a field that is left out.
        given = {field: value for field, value in toleration.items() if value not in (None, "")}
        yield from QUALIFIED_NAME.check(given.get("key"), f"{at}.key")
        yield from _check_match(given, at)
        yield from _check_effect(given, at)


def _check_match(toleration: Manifest, path: str) -> Iterator[Finding]:
    operator, value = toleration.get("operator", "Equal"), toleration.get("value")
    if operator in ("Gt", "Lt"):
        message = f'"{operator}" needs the feature gate TaintTolerationComparisonOperators, which is off by default'
        yield Finding(f"{path}.operator", message, 'use "Equal" or "Exists"')
    elif operator not in OPERATORS:
        yield not_one_of(operator, OPERATORS, f"{path}.operator")
    elif operator == "Equal":
        if "key" not in toleration:
            hint = 'name the taint\'s key, or tolerate every taint with operator "Exists"'
            yield Finding(f"{path}.operator", 'must be "Exists" in a toleration with no key', hint)
        yield from LABEL_VALUE.check(value, f"{path}.value")
    elif value is not None:
        hint = 'remove the value, or use operator "Equal"'
        yield Finding(f"{path}.value", 'must be empty when the operator is "Exists"', hint)


def _check_effect(toleration: Manifest, path: str) -> Iterator[Finding]:
    effect = toleration.get("effect")
    if effect is not None and effect not in EFFECTS:
        at = f"{path}.effect"
        yield not_one_of(effect, EFFECTS, at) if isinstance(effect, str) else not_text(effect, at)
    elif "tolerationSeconds" in toleration and effect != "NoExecute":
        hint = 'set effect "NoExecute", or remove tolerationSeconds'
        yield Finding(f"{path}.effect", 'must be "NoExecute" when tolerationSeconds is set', hint)
