"""Root filesystems for test hosts, built once for each recipe from the mirror that this machine's apt uses."""

import fcntl
import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

# Outside the checkout, so that every clone on the machine shares the images.
HOME = Path(os.environ.get("WARMPOOL_TEST_HOSTS", "/var/cache/warmpool-test-hosts"))
SUITE = os.environ.get("WARMPOOL_TEST_SUITE", "trixie")

PACKAGES = (
    "systemd,systemd-sysv,udev,dbus,kmod,procps,iproute2,python3,python3-apt,openssh-server,sudo,ca-certificates,"
    "containerd,runc,containernetworking-plugins,iptables,busybox-static"
)
# Hosts have no network. These wait, not installed, in a repository at /srv/packages.
ON_OFFER = ["runsc", "zstd"]
KEY = "root/.ssh/id_ed25519"

FINISH = f"""
cd "$1"
mkdir -p srv/packages root/.ssh
ssh-keygen -q -t ed25519 -N '' -f {KEY}
cp {KEY}.pub root/.ssh/authorized_keys
cp -L /etc/resolv.conf etc/resolv.conf
chroot . sh -c 'cd /srv/packages && apt-get -qq -o APT::Sandbox::User=root download {" ".join(ON_OFFER)}'
(cd srv/packages && apt-ftparchive packages . >Packages)
echo 'deb [trusted=yes] file:/srv/packages ./' >etc/apt/sources.list
: >etc/resolv.conf
chroot . apt-get -qq update
echo 'KexAlgorithms curve25519-sha256' >etc/ssh/sshd_config.d/quick.conf
chroot . systemctl --quiet mask apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer fstrim.timer \\
    console-getty.service serial-getty@.service getty@.service getty-static.service
mkdir -p etc/systemd/system-generators
ln -s /dev/null etc/systemd/system-generators/systemd-ssh-generator
"""


def mirror():
    """The address of Debian's main archive in this machine's apt settings."""
    release = platform.freedesktop_os_release().get("VERSION_CODENAME")
    targets = ["apt-get", "indextargets", "--format", "$(REPO_URI)"]
    # A new machine has no lists yet, and without root cannot fetch them. Its sources then say enough.
    for terms in (["Label: Debian"], ["--no-release-info", f"Release: {release}", "Component: main"]):
        if found := subprocess.check_output([*targets, *terms], text=True).split():
            return found[0]
    raise RuntimeError("apt knows no Debian archive. Test hosts need a Debian machine; run `apt-get update`.")


def root_filesystem(suite=SUITE, packages=(), prepare="", finish=""):
    """The folder that holds this recipe's image. `prepare` and `finish` are shell text, with the root as $1."""
    options = [
        "--mode=root",
        "--variant=minbase",
        "--dpkgopt=force-unsafe-io",
        "--dpkgopt=path-exclude=/usr/share/doc/*",
        "--dpkgopt=path-exclude=/usr/share/locale/*",
        "--dpkgopt=path-exclude=/usr/share/man/*",
        "--skip=cleanup/apt/lists",
        f"--include={','.join([PACKAGES, *packages])}",
        f"--setup-hook=set -eu; {prepare}",
        f"--customize-hook=set -eu; {FINISH}{finish}",
        suite,
    ]
    image = HOME / "images" / f"{suite}-{hashlib.sha256(shlex.join(options).encode()).hexdigest()[:12]}"

    def build(partial):
        # The namespaces take mmdebstrap's mounts with them, and hide this machine's processes from package scripts.
        unshare = ["unshare", "--mount-proc", "--pid", "--fork", "--kill-child", "--ipc", "--uts"]
        command = [*unshare, "mmdebstrap", *options, partial, f"deb {mirror()} {suite} main"]
        done = subprocess.run(command, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        if done.returncode:
            raise RuntimeError(f"Could not build {image.name}:\n{done.stdout[-4000:]}")

    return once(image, build)


def once(path, build):
    """Have `build` make the folder `path` unless it is there. A build that was cut short is never taken for it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            print(f"Building {path}", file=sys.stderr)
            partial = Path(f"{path}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            build(partial)
            partial.rename(path)
    return path
