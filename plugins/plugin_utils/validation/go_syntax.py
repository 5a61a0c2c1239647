"""Patterns and string formats, as the API server's Go code reads them."""

from __future__ import annotations

import base64
import ipaddress
import re
import warnings
from collections.abc import Callable
from datetime import date
from functools import cache

_POSIX_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "ascii": r"\x00-\x7f",
    "blank": r"\t ",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r"\t\n\v\f\r ",
    "upper": "A-Z",
    "word": r"\w",
    "xdigit": "0-9A-Fa-f",
}
_PIECE = re.compile(r"\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^]\\])*\]|\(\?<(?=\w)|\$", re.DOTALL)
_MULTILINE = re.compile(r"\(\?[a-zA-Z]*m")
_TIME = re.compile(r"([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\.[0-9]+)?(z|[+-][0-9]{2}:[0-9]{2})")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)


@cache
def go_pattern(pattern: str) -> re.Pattern[str] | None:
    """None if Python has no equivalent. In Go, `$` does not match before a final newline, and `\\d` is ASCII."""
    respelt = {"$": "$" if _MULTILINE.search(pattern) else r"\Z", r"\z": r"\Z", "(?<": "(?P<"}

    def translate(piece: re.Match[str]) -> str:
        text = piece.group()
        if text.startswith("["):
            return "[" + re.sub(r"\[:(\^?\w+):\]", lambda name: _POSIX_CLASSES[name[1]], text[1:])
        return respelt.get(text, text)

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About what "[[" or "--" in a class may mean in a later Python.
            return re.compile(_PIECE.sub(translate, pattern), re.ASCII)
    except (re.error, KeyError, OverflowError):
        return None


def _date(text: str) -> object:
    return _DATE.fullmatch(text) and date.fromisoformat(text)


def _date_time(text: str) -> object:
    day, _, time = text.lower().partition("t")
    return _date(day) and _TIME.fullmatch(time)


#: For each format, an example and a function that returns something false, or raises ValueError, for a bad value.
FORMATS: dict[str, tuple[str, Callable[[str], object]]] = {
    "date": ("2026-01-31", _date),
    **dict.fromkeys(("date-time", "datetime"), ("2026-01-31T12:00:00Z", _date_time)),
    "byte": ("aGVsbG8=", lambda text: base64.b64decode(text, validate=True) is not None),
    "uuid": ("123e4567-e89b-12d3-a456-426614174000", _UUID.fullmatch),
    "ipv4": ("192.0.2.1", ipaddress.IPv4Address),
    "ipv6": ("2001:db8::1", ipaddress.IPv6Address),
    "cidr": ("192.0.2.0/24", lambda text: "/" in text and ipaddress.ip_interface(text)),
}
#: The server checks these as well. It ignores a format that it does not know.
SERVER_ONLY_FORMATS = frozenset(
    ("uri", "email", "hostname", "mac", "duration", "uuid3", "uuid4", "uuid5", "k8s-short-name", "k8s-long-name")
) | frozenset(("bsonobjectid", "isbn", "isbn10", "isbn13", "creditcard", "ssn", "hexcolor", "rgbcolor"))


def has_format(text: str, name: str) -> bool:
    try:
        return bool(FORMATS[name][1](text))
    except ValueError:
        return False
