import pytest
from ansible_collections.warmpool.k8s.tests.lab import binaries
from ansible_collections.warmpool.k8s.tests.lab.errors import LabError


@pytest.fixture
def own(tmp_path, monkeypatch):
    """The user's own programs, on a machine where py-rattler cannot be used."""
    programs = {name: tmp_path / name for name in binaries.PROGRAMS}
    for path in programs.values():
        path.touch(mode=0o755)
    (tmp_path / "rattler.py").write_text("raise OSError('no route to the channel')")
    for name, value in {"PATH": tmp_path, "PYTHONPATH": tmp_path, "WARMPOOL_CACHE": tmp_path / "cache"}.items():
        monkeypatch.setenv(name, str(value))
    return programs


def test_the_users_own_programs_come_first(own):
    assert binaries.find_programs() == {name: str(path) for name, path in own.items()}
    assert not binaries.cache_folder().exists()


def test_a_failed_download_gives_the_ways_out_and_is_tried_again(own):
    own["etcd"].unlink()

    for _ in range(2):
        with pytest.raises(LabError, match=r"no route to the channel\n.*requirements.txt.*on PATH"):
            binaries.find_programs()
