"""Bytes, as editors and shells save them, to text."""

from __future__ import annotations

import codecs
import re

from .limits import Unreadable

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
#: With no mark, the zero bytes around the first character, which is ASCII, give the encoding away.
_ZEROS = {"000x": "utf-32-be", "x000": "utf-32-le", "0x0x": "utf-16-be", "x0x0": "utf-16-le"}
_LINE_END = re.compile(r"\r\r?\n|\r")


def decode(data: bytes) -> str:
    zeros = "".join("x" if byte else "0" for byte in data[:4])
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), _ZEROS.get(zeros, "utf-8"))
    try:
        return tidy(data.decode(encoding))
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, errors="replace").count("\n") + 1
        raise Unreadable(f"the file is not valid {encoding.upper()} text", "save it as UTF-8", line) from None


def tidy(text: str) -> str:
    """With plain line ends, and without byte order marks, which files that were joined have between them."""
    return _LINE_END.sub("\n", text).removeprefix("\ufeff").replace("\n\ufeff", "\n")
