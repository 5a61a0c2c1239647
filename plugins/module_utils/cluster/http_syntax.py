"""Users' text as parts of an HTTP request."""

from __future__ import annotations

import re
from urllib.parse import SplitResult, urlsplit

from ..common.errors import Failure


def header_value(value: object, what: str) -> str:
    """The server reads headers as UTF-8, and Python sends them as Latin-1."""
    if re.search(r"[\x00-\x1f\x7f]", str(value)):
        raise Failure("Invalid", f"{what} holds a line break or another control character. Remove it.")
    return str(value).encode(errors="replace").decode("latin-1")


def parse_url(text: str, default_scheme: str) -> SplitResult | None:
    """None if it names no host, or no valid port."""
    try:
        url = urlsplit(text if "://" in text else f"{default_scheme}://{text}")
        return url if url.hostname and url.port != 0 else None
    except ValueError:
        return None
