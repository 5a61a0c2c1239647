"""Unpack a tar archive into a tree that root owns and everyone can read."""

from __future__ import annotations

import io
import lzma
import os
import shutil
import tarfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO

from ..machine import HostError
from . import zstd


def unpack(archive: Path, tree: Path, folder: str) -> None:
    """Unpack what lies under `folder` in the archive. The caller's umask must be 022.

    tarfile's own extraction guards against paths that leave the tree only in recent patch releases of Python.
    """
    with archive.open("rb") as file:
        stream: IO[bytes] = io.BufferedReader(zstd.ZstdReader(file)) if file.peek(4).startswith(zstd.MAGIC) else file
        try:
            with stream, tarfile.open(fileobj=stream, mode="r|*", bufsize=2**16) as tar:
                for member in tar:
                    if target := _place(member.name, tree, folder):
                        _extract(tar, member, target, tree, folder)
        except (tarfile.TarError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise HostError(f"{archive.name} is no complete tar archive ({error}).") from None


def _place(name: str, tree: Path, folder: str) -> Path | None:
    path, prefix = PurePosixPath(name.lstrip("/")), PurePosixPath(folder)
    if prefix not in path.parents:
        return None
    target = tree / path.relative_to(prefix)
    if ".." in path.parts or not target.parent.resolve().is_relative_to(tree.resolve()):
        raise HostError(f"The archive's entry {name} points outside the release.")
    return target


def _extract(tar: tarfile.TarFile, member: tarfile.TarInfo, target: Path, tree: Path, folder: str) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if member.isdir():
        target.mkdir(exist_ok=True)
        return
    target.unlink(missing_ok=True)
    if member.issym():
        target.symlink_to(member.linkname)
    elif member.islnk() and (original := _place(member.linkname, tree, folder)):
        os.link(original, target, follow_symlinks=False)
    elif member.isfile() and (content := tar.extractfile(member)):
        with target.open("wb") as file:
            shutil.copyfileobj(content, file, 2**20)
        target.chmod(0o755 if member.mode & 0o111 else 0o644)
    else:
        raise HostError(f"The archive's entry {member.name} is neither a file, a folder nor a link within the release.")
