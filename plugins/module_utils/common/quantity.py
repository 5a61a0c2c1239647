"""Kubernetes resource quantities."""

from __future__ import annotations

import re
from fractions import Fraction
from functools import lru_cache
from typing import Any

_NUMBER = r"[+-]?(?:[0-9]{1,400}(?:\.[0-9]{0,400})?|\.[0-9]{1,400})"  # Bounded, as Python's int() is.
_QUANTITY = re.compile("(" + _NUMBER + r")(?:([KMGTPE]i|[numkMGTPE])|[eE]([+-]?[0-9]{1,3}))?")
_FACTORS = {
    **{f"{letter}i": Fraction(1024) ** power for power, letter in enumerate("KMGTPE", start=1)},
    **{letter: Fraction(1000) ** power for power, letter in enumerate("num kMGTPE", start=-3)},
}


def parse_quantity(value: Any) -> Fraction | None:
    """The exact amount that "500m", "1Gi" or 2 stands for, or None for what is no quantity."""
    if isinstance(value, bool) or not isinstance(value, (str, int, float)):
        return None
    return _parse(str(value))


@lru_cache(maxsize=4096)
def _parse(text: str) -> Fraction | None:
    match = _QUANTITY.fullmatch(text)
    if not match:
        return None
    number, suffix, exponent = match.groups()
    return Fraction(number) * (_FACTORS[suffix] if suffix else Fraction(10) ** int(exponent or 0))
