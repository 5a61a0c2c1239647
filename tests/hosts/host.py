"""What every kind of test host has: a name, a folder, a closed network namespace and ssh."""

import os
import re
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from . import image

CGROUPS = Path("/sys/fs/cgroup")


def wait_for(condition, what, timeout=300):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout} s for {what}")
        time.sleep(0.1)
    return result


class Host:
    """Everything about a host is found from its name, so one process can start it and another destroy it."""

    def __init__(self, name):
        if not re.fullmatch(r"[a-z][a-z0-9-]{0,40}", name):
            raise ValueError(f"{name!r} is no host name: use lower-case letters, digits and dashes")
        self.name = name
        self.namespace = f"warmpool-{name}"
        self.folder = image.HOME / "hosts" / name
        self.ssh_config = self.folder / "ssh_config"
        self.log = self.folder / "console.log"
        self.in_namespace = ["nsenter", f"--net=/run/netns/{self.namespace}"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.destroy()

    @property
    def variables(self):
        """The host's entry in an inventory."""
        return {
            "ansible_connection": "ssh",
            "ansible_user": "root",
            "ansible_ssh_args": f"-F {self.ssh_config}",
            "ansible_control_path": str(self.folder / "ssh"),
            "ansible_pipelining": True,
            "ansible_python_interpreter": "/usr/bin/python3",
            "ansible_remote_tmp": "/root/.ansible/tmp",
        }

    def ssh(self, *command):
        return ["ssh", "-F", str(self.ssh_config), self.name, *command]

    def run(self, script, *, stdin=b"", check=True):
        """Run shell text on the host and return what it printed."""
        data = stdin.encode() if isinstance(stdin, str) else stdin
        done = subprocess.run(self.ssh(f"set -e; {script}"), input=data, capture_output=True)
        if check and done.returncode:
            raise RuntimeError(
                f"{self.name}: exit {done.returncode} of {script}\n{(done.stdout + done.stderr).decode()}"
            )
        return done.stdout.decode().strip()

    def write(self, path, content, mode="644"):
        self.run(f"install -D -m {mode} /dev/stdin {path}", stdin=content)

    def wait_until_booted(self, timeout=300):
        def booted():
            if not self._processes():
                raise RuntimeError(f"{self.name} stopped while booting:\n{self.log.read_text()[-3000:]}")
            return self.run("systemctl is-system-running --wait", check=False) in ("running", "degraded")

        wait_for(booted, f"{self.name} to boot", timeout)

    def reboot(self):
        boot_id = "cat /proc/sys/kernel/random/boot_id"
        before = self.run(boot_id)
        self.run("systemctl reboot", check=False)
        wait_for(lambda: self.run(boot_id, check=False) not in ("", before), f"{self.name} to reboot", timeout=900)
        self.wait_until_booted()

    def destroy(self):
        """End the host's processes and remove all that it left. Harmless when there is no such host."""
        if self.ssh_config.exists():
            subprocess.run(["ssh", "-F", self.ssh_config, "-O", "exit", self.name], capture_output=True)

        def ended():
            left = self._processes()
            for pid in left:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            return not left

        def removed():
            with suppress(OSError):  # A cgroup stays busy for a moment after its last process.
                for cgroup in self._cgroups():
                    for folder, _, _ in os.walk(cgroup, topdown=False):
                        os.rmdir(folder)
            return not self._cgroups()

        wait_for(ended, f"the processes of {self.name} to end")
        wait_for(removed, f"the cgroups of {self.name} to go")
        subprocess.run(["ip", "netns", "delete", self.namespace], capture_output=True)
        shutil.rmtree(self.folder, ignore_errors=True)

    def _create(self, root_filesystem):
        self.destroy()
        self.folder.mkdir(parents=True, mode=0o700)
        subprocess.run(["ip", "netns", "add", self.namespace], check=True)
        subprocess.run([*self.in_namespace, "ip", "link", "set", "lo", "up"], check=True)
        self.ssh_config.write_text(
            f"User root\nIdentityFile {root_filesystem / image.KEY}\nIdentitiesOnly yes\nBatchMode yes\n"
            "StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nLogLevel ERROR\nConnectTimeout 120\n"
            f"ControlMaster auto\nControlPersist 10m\nControlPath {self.folder}/ssh\nServerAliveInterval 120\n"
            f"ProxyCommand {' '.join(self.in_namespace)} socat - TCP:127.0.0.1:22\n"
        )

    def _launch(self, command, environment=None):
        """Start the host's first process, detached, in cgroups of its own through which `destroy` finds the rest."""
        cgroups = [_new_cgroup(parent / self.namespace) for parent in _own_cgroups()]
        (self.folder / "cgroups").write_text("".join(f"{cgroup}\n" for cgroup in cgroups))
        join = "".join(f"echo $$ >'{cgroup}/cgroup.procs'; " for cgroup in cgroups)
        with self.log.open("w") as log:
            subprocess.run(
                ["sh", "-ec", f'{join}exec setsid --fork "$@"', "launch", *map(str, command)],
                env={"PATH": os.environ["PATH"], **(environment or {})},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                check=True,
            )

    def _cgroups(self):
        listed = self.folder / "cgroups"
        return (
            [Path(line) for line in listed.read_text().splitlines() if os.path.isdir(line)] if listed.exists() else []
        )

    def _processes(self):
        pids = set()
        for cgroup in self._cgroups():
            for folder, _, _ in os.walk(cgroup):
                with suppress(OSError):
                    pids.update(map(int, Path(folder, "cgroup.procs").read_text().split()))
        return pids


def _own_cgroups():
    """This process's folder in each hierarchy, whether the machine has cgroup v1, v2 or both."""
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        unified = "" if (CGROUPS / "cgroup.controllers").exists() else "unified"
        folder = CGROUPS / (controllers.removeprefix("name=") or unified) / path.lstrip("/")
        if folder.is_dir():
            yield folder


def _new_cgroup(folder):
    folder.mkdir(exist_ok=True)
    if (folder / "cgroup.clone_children").exists():  # A v1 cpuset starts empty and then admits no process.
        for setting in ("cpuset.cpus", "cpuset.mems"):
            if (folder / setting).exists():
                (folder / setting).write_text((folder.parent / setting).read_text())
    return folder
