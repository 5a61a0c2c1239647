"""Bytes, as editors and shells save them, to text."""

from __future__ import annotations

import json
import re

from .limits import InputError

_LINE_END = re.compile(r"\r\r?\n|\r")


def decode(data: bytes) -> str:
    """JSON's rule for telling encodings apart is YAML's too. PyYAML by itself needs a byte order mark for UTF-16."""
    try:
        return tidy(data.decode(json.detect_encoding(data)))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding, errors="replace").count("\n") + 1
        raise InputError(f"the file is not valid {error.encoding.upper()} text", "save it as UTF-8", line) from None


def tidy(text: str) -> str:
    """With plain line ends, and without byte order marks, which files that were joined have between them."""
    return _LINE_END.sub("\n", text).removeprefix("\ufeff").replace("\n\ufeff", "\n")
