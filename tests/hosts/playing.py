"""Run roles and playbooks on a test host, as a user would."""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Play:
    status: int
    output: str

    @property
    def changed(self):
        return sum(map(int, re.findall(r" : ok=\d+ +changed=(\d+)", self.output)))


def playbook(host, name, variables=None, *, groups=(), flags=(), fails=False, environment=None):
    """Run a playbook on the host, which is in the given groups, and require that it ends as expected."""
    inventory = host.folder / "inventory.json"
    members = {"hosts": {host.name: {**host.variables, **(variables or {})}}}
    inventory.write_text(json.dumps(dict.fromkeys(("all", *groups), members)))
    done = subprocess.run(
        ["ansible-playbook", "--inventory", inventory, *flags, name],
        env={**os.environ, "ANSIBLE_NOCOLOR": "1", **(environment or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert bool(done.returncode) == fails, done.stdout
    return Play(done.returncode, done.stdout)


def tasks(host, steps, variables=None, **options):
    path = host.folder / "play.yml"
    path.write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": steps}]))
    return playbook(host, path, variables, **options)


def role(host, name, variables=None, **options):
    return tasks(host, [{"ansible.builtin.include_role": {"name": f"warmpool.k8s.{name}"}}], variables, **options)


def pretend_kernel(host):
    host.run(Path(__file__).with_name("pretend-kernel").read_text())


def footprint(host):
    return set(host.run(Path(__file__).with_name("footprint").read_text()).splitlines())
