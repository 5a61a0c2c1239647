"""Writes the files that users ask for, such as reports."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

from .errors import Failure
from .text import sentence


def write_whole(name: str, content: bytes, noun: str) -> str:
    """A reader, such as a web server, sees the old file or the new one, never a part. Returns the real path."""
    path = Path(os.path.realpath(name))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".warmpool-", dir=path.parent) as folder:
            draft = Path(folder, "draft")
            draft.write_bytes(content)
            if path.is_file():
                draft.chmod(path.stat().st_mode)
            elif path.exists():
                raise OSError(0, "it is not a plain file")
            draft.replace(path)
    except OSError as error:
        reason = sentence(f"{noun} cannot be written to {path}: {str(error.strerror).lower()}")
        raise Failure("Unwritable", f"{reason} Give the path of a file in a folder that you may write to.") from None
    return str(path)
