import os
from unittest import mock

import pytest
from ansible_collections.warmpool.k8s.plugins.module_utils.common.files import write_atomically


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    path.chmod(0o440)
    os.utime(path, (0, 0))
    return path


def test_a_replaced_file_keeps_its_mode_and_gets_a_new_time(old):
    write_atomically(old, b"")
    assert (old.read_text(), old.stat().st_mode & 0o777, old.stat().st_mtime > 0) == ("", 0o440, True)


def test_a_full_disk_leaves_the_old_file_and_no_draft(old):
    with mock.patch("os.fsync", side_effect=OSError(28, "No space left")), pytest.raises(OSError, match="No space"):
        write_atomically(old, b"new")
    assert [path.read_text() for path in old.parent.iterdir()] == ["old"]


def test_a_link_is_replaced_and_its_target_stays(old):
    link = old.with_name("link")
    link.symlink_to(old)
    write_atomically(link, b"new", mode=0o600)
    assert (old.read_text(), link.read_text(), link.lstat().st_mode) == ("old", "new", 0o100600)


def test_only_a_plain_file_is_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="not a plain file"):
        write_atomically(tmp_path / "pipe", b"new")
