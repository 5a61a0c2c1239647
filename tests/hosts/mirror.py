"""A mirror of gVisor and Kata releases in upstream's layout, served on a test host's own loopback.

runsc is Debian's real one under made-up release names. Debian has no gVisor shim, so the shim, the sidecars and all
of Kata are stand-ins.
"""

import hashlib
import os
import subprocess
import tempfile
from pathlib import Path

from ..support import archives
from . import image

URL = "http://127.0.0.1:8080"
GVISOR = {"gvisor_host_runsc": True, "gvisor_host_mirror": f"{URL}/gvisor"}
LOOSE, TARBALL, TARBALL_ONLY, MISSING = "20260601", "20260817", "20260831", "20260907"
KATA_ARCHIVE = f"kata/4.1.0/kata-static-4.1.0-{'arm64' if os.uname().machine == 'aarch64' else 'amd64'}.tar.zst"

SHIM = "containerd-shim-runsc-v1"
SHIM_LOG = "/run/stand-in-shim.log"
SHIM_PROGRAM = f'#!/bin/sh\necho "started: $*" >>{SHIM_LOG}\n'
SERVER = """
import http.server
http.server.SimpleHTTPRequestHandler.error_message_format = '<?xml version="1.0"?><Error><Code>NoSuchKey</Code></Error>'
http.server.test(http.server.SimpleHTTPRequestHandler, bind="127.0.0.1", port=8080)
"""
UNIT = """[Service]
WorkingDirectory=/srv/mirror
ExecStart=python3 /srv/server.py
StandardError=append:/srv/requests.log
ExecStartPost=sh -c 'until ss -ltn | grep -q :8080; do sleep 0.1; done'

[Install]
WantedBy=multi-user.target
"""


def folder():
    base = image.root_filesystem()
    recipe = hashlib.sha256(Path(__file__).read_bytes() + Path(archives.__file__).read_bytes()).hexdigest()[:12]
    return image.once(base.with_name(f"{base.name}-mirror-{recipe}"), lambda into: _build(base, into))


def kata():
    """The variables that install Kata from here."""
    return {
        "microvm_host_kata": True,
        "microvm_host_kata_mirror": f"{URL}/kata",
        "microvm_host_kata_checksum": archives.checksum((folder() / KATA_ARCHIVE).read_bytes()),
    }


def serve(host):
    files = subprocess.check_output(["tar", "-cC", folder(), "."])
    host.run("mkdir /srv/mirror; tar -xC /srv/mirror", stdin=files)
    host.write("/srv/server.py", SERVER)
    host.write("/etc/systemd/system/mirror.service", UNIT)
    host.run("systemctl --quiet enable --now mirror")


def _build(base, into):
    with tempfile.TemporaryDirectory() as unpacked:
        subprocess.run(["dpkg", "--extract", next(base.glob("srv/packages/runsc_*")), unpacked], check=True)
        programs = {"runsc": Path(unpacked, "usr/bin/runsc").read_bytes(), SHIM: SHIM_PROGRAM.encode()}
    releases = {
        LOOSE: programs,
        TARBALL: {"gvisor.tar.bz2": archives.archive({**programs, "gvisor-bin/old": archives.script("old")})},
        TARBALL_ONLY: {"gvisor.tar.bz2": archives.archive({**programs, "gvisor-bin/new": archives.script("new")})},
    }
    for version, files in releases.items():
        release = into / "gvisor" / version / os.uname().machine
        release.mkdir(parents=True)
        for name, content in files.items():
            (release / name).write_bytes(content)
            (release / f"{name}.sha512").write_text(f"{hashlib.sha512(content).hexdigest()}  {name}\n")

    configs = "./opt/kata/share/defaults/kata-containers/runtime-rs"
    entries = {
        "./opt/kata/runtime-rs/bin/containerd-shim-kata-v2": archives.script("shim"),
        **{f"{configs}/configuration-{name}-runtime-rs.toml": {"mode": 0o600} for name in ("qemu", "clh")},
    }
    (into / KATA_ARCHIVE).parent.mkdir(parents=True)
    (into / KATA_ARCHIVE).write_bytes(archives.archive(entries, "zst"))
