"""Real containerd programs, unpacked from Debian's packages. They are never installed, and never run as a daemon."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from ansible_collections.warmpool.k8s.tests.hosts.image import mirror, once

SUITES = {"1.6": "bookworm", "1.7": "trixie", "2": "forky"}
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def containerd(release):
    """The path of that release's program, which is downloaded on first use."""
    if not (shutil.which("apt-get") and os.path.exists(KEYRING)):
        pytest.skip("containerd's releases come from Debian's archive, and this machine is not Debian")
    suite = SUITES[release]
    folder = Path(os.environ.get("WARMPOOL_CACHE", ".cache")).absolute() / "containerd" / suite
    return str(once(folder, lambda partial: _unpack(suite, partial)) / "containerd")


def _unpack(suite, folder):
    work = folder / "apt"
    (work / "lists/partial").mkdir(parents=True)
    (work / "sources.list").write_text(f"deb [signed-by={KEYRING} target=Packages] {mirror()} {suite} main\n")
    settings = {
        "Dir::Etc::SourceList": work / "sources.list",
        "Dir::Etc::SourceParts": "-",
        "Dir::State::Lists": work / "lists",
        "Dir::State::Status": os.devnull,
        "Dir::Cache": work,
        "Debug::NoLocking": "true",
        "APT::Sandbox::User": "root",
    }
    apt = ["apt-get", "-qq", *(f"--option={key}={value}" for key, value in settings.items())]
    subprocess.run([*apt, "update", "--error-on=any"], check=True)
    subprocess.run([*apt, "download", "containerd"], cwd=work, check=True)
    subprocess.run(["dpkg-deb", "--extract", next(work.glob("*.deb")), work / "tree"], check=True)
    (work / "tree/usr/bin/containerd").rename(folder / "containerd")
    shutil.rmtree(work)
