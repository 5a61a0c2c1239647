"""Child processes and a folder, neither of which outlives this process."""

import os
import random
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from .errors import LabError

# Learns the children's process group, then reads on until its pipe closes, which even SIGKILL brings about.
_JANITOR = """
read -r group
read -r _
[ -z "$group" ] || kill -s KILL -- "-$group"
rm -rf "$0" || { sleep 1; rm -rf "$0"; }
"""


class Processes:
    """Named children that log into a private temporary folder. The first must run until `close`."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="warmpool-lab."))
        self._children = {}
        self._group = 0
        self._janitor = subprocess.Popen(
            ["/bin/sh", "-c", _JANITOR, self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )

    def __contains__(self, name):
        return name in self._children

    def start(self, name, command, environment):
        with open(self.log(name), "ab") as log:
            child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=environment,
                preexec_fn=lambda: os.setpgid(0, self._group),
            )
        self._children[name] = child
        if not self._group:
            self._group = child.pid
            self._janitor.stdin.write(b"%d\n" % child.pid)

    def stop(self, name):
        child = self._children.pop(name)
        child.kill()
        child.wait()

    def check(self):
        """Raise with the end of its log if a child has ended."""
        for name, child in self._children.items():
            if child.poll() is not None:
                tail = "\n".join(self.log(name).read_text(errors="replace").splitlines()[-8:])
                raise LabError(f"The lab's {name} ended with status {child.returncode}. Its log ends:\n{tail}")

    def log(self, name):
        return self.folder / f"{name}.log"

    def close(self):
        self._janitor.stdin.close()
        self._janitor.wait()
        for name in list(self._children):
            self.stop(name)
        shutil.rmtree(self.folder, ignore_errors=True)


def free_ports(count):
    """Loopback ports below the range of outgoing connections, so that a restarted server gets its port back."""
    ports = set()
    while len(ports) < count:
        port = random.SystemRandom().randrange(20000, 32000)
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        ports.add(port)
    return list(ports)
