"""Real containerd programs, unpacked from Debian's packages. They are never installed, and never run as a daemon."""

import os
import shutil
import subprocess
import tempfile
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


def download(suite, into, *request, status=os.devnull):
    """Fetch packages of any suite into a folder, with an apt that keeps clear of this machine's own state."""
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        (work / "lists/partial").mkdir(parents=True)
        (work / "sources.list").write_text(f"deb [signed-by={KEYRING} target=Packages] {mirror()} {suite} main\n")
        settings = {
            "Dir::Etc::SourceList": work / "sources.list",
            "Dir::Etc::SourceParts": "-",
            "Dir::State::Lists": work / "lists",
            "Dir::State::Status": status,
            "Dir::State::Extended_States": work / "marks",
            "Dir::Cache": work,
            "Dir::Cache::Archives": into,
            "Debug::NoLocking": "true",
            "APT::Install-Recommends": "false",
            "APT::Sandbox::User": "root",
        }
        apt = ["apt-get", "-qq", *(f"--option={key}={value}" for key, value in settings.items())]
        subprocess.run([*apt, "update", "--error-on=any"], check=True)
        subprocess.run([*apt, *request], cwd=into, check=True)


def _unpack(suite, folder):
    with tempfile.TemporaryDirectory() as scratch:
        download(suite, scratch, "download", "containerd")
        subprocess.run(["dpkg-deb", "--extract", next(Path(scratch).glob("*.deb")), scratch], check=True)
        shutil.move(f"{scratch}/usr/bin/containerd", folder / "containerd")
