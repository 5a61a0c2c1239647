"""Replaces a containerd file in one step, so that containerd never reads half of it."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ...common.files import write_atomically
from ..machine import HostError
from .files import encode, read_text
from .targets import ContainerdTarget


@contextmanager
def one_at_a_time(config: Path) -> Iterator[None]:
    """Make other runs for this file wait. The lock is on its directory, and leaves no file behind."""
    folder = next(parent for parent in config.parents if os.path.isdir(parent))
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_CLOEXEC)
    except OSError as error:
        raise HostError(f"{folder} cannot be read ({error.strerror}). Run the task with become: true.") from None
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def store(target: ContainerdTarget, content: str | None, module: AnsibleModule, backup: bool) -> str | None:
    """Write or delete the file, keeping its owner, mode and security label. Returns the backup's path."""
    path = Path(os.path.realpath(target.path))  # A symbolic link stays one.
    if read_text(path) != target.stored:
        raise HostError(f"Something else changed {target.path} during the task, so it was left alone. Run it again.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        backup_file: str | None = module.backup_local(str(path)) if backup and target.exists else None
        if content is None:
            path.unlink()
        else:
            write_atomically(path, encode(content))
    except OSError as error:
        advice = " Run the task with become: true." if isinstance(error, PermissionError) else ""
        raise HostError(f"{target.path} cannot be written ({error.strerror}), and is as it was.{advice}") from None
    return backup_file
