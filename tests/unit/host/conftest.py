import pytest
from ansible_collections.warmpool.k8s.plugins.module_utils.host.machine import Machine
from ansible_collections.warmpool.k8s.tests.support.containerd_files import Config


@pytest.fixture
def config(tmp_path):
    return lambda text, release=None, name="config.toml": Config(tmp_path / name, text, release)


@pytest.fixture
def machine(tmp_path):
    """Makes a host from paths and their texts. A text that starts with #! becomes a program."""

    def build(files=None):
        for name, text in (files or {}).items():
            path = tmp_path / name.lstrip("/")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            path.chmod(0o755 if text.startswith("#!") else 0o644)
        return Machine(tmp_path)

    return build
