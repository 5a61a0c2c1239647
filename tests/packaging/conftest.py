import os
import shutil

import pytest
from ansible_collections.warmpool.k8s.tests.packaging.commands import CHECKOUT, install, run


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    """The working tree as a repository of its own, so that uncommitted work is tested too."""
    copy = tmp_path_factory.mktemp("source") / "k8s"
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT).split("\0"):
        if name and os.path.lexists(CHECKOUT / name):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, copy / name, follow_symlinks=False)
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    for command in (["init"], ["add", "."], ["commit", "--message", "Snapshot"]):
        run(*git, *command, cwd=copy)
    return copy


@pytest.fixture(scope="session")
def tarball(tmp_path_factory):
    """Built from the checkout itself, with its virtual environment and caches lying about."""
    folder = tmp_path_factory.mktemp("dist")
    run("ansible-galaxy", "collection", "build", "--output-path", folder, CHECKOUT)
    (built,) = folder.iterdir()
    return built


@pytest.fixture(scope="session")
def installed(tarball, tmp_path_factory):
    return install(tarball, tmp_path_factory.mktemp("installed"))
