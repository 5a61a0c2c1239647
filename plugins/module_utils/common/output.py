"""Writes the files that users ask for, such as reports."""

from __future__ import annotations

import os
from pathlib import Path

from .errors import Failure
from .files import write_atomically
from .text import sentence


def write_whole(name: str, content: bytes, noun: str) -> str:
    """A reader, such as a web server, sees the old file or the new one, never a part. Returns the real path."""
    path = Path(os.path.realpath(name))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
    except OSError as error:
        reason = sentence(f"{noun} cannot be written to {path}: {str(error.strerror).lower()}")
        raise Failure("Unwritable", f"{reason} Give the path of a file in a folder that you may write to.") from None
    return str(path)
