"""Label selectors in a custom resource, which its CRD stores unchecked."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...common.model import Finding
from .fields import entries, mapping, not_one_of
from .metadata import check_labels
from .names import QUALIFIED_NAME

_TAKES_VALUES = {"In": True, "NotIn": True, "Exists": False, "DoesNotExist": False}


def check_label_selector(selector: Any, path: str) -> Iterator[Finding]:
    yield from check_labels(mapping(selector).get("matchLabels"), f"{path}.matchLabels")
    for at, expression in entries(mapping(selector).get("matchExpressions"), f"{path}.matchExpressions"):
        yield from QUALIFIED_NAME.check(expression.get("key"), f"{at}.key")
        operator = expression.get("operator")
        if not isinstance(operator, str):
            continue
        if operator not in _TAKES_VALUES:
            yield not_one_of(operator, _TAKES_VALUES, f"{at}.operator")
        elif bool(expression.get("values")) != _TAKES_VALUES[operator]:
            message = "needs at least one value" if _TAKES_VALUES[operator] else "takes no values"
            yield Finding(f"{at}.values", f'operator "{operator}" {message}', "change the values or the operator")
