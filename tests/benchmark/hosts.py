"""The playbook `hosts` on an unchanged host, beside a playbook with one ping. Needs `make test-hosts-setup`."""

import json
import os
import shutil
import statistics
import time

from ..hosts import mirror, playing
from ..hosts.nspawn import NspawnHost
from ..lab.lab import Lab
from .harness import table

ROUNDS = 7
TARGET = 3
HOSTS = {"gVisor host": {}, "gVisor host with runsc and its handler": mirror.GVISOR}


def main(folder):
    if os.geteuid() != 0 or not shutil.which("systemd-nspawn"):
        print("The part `hosts` is left out: it needs root, and `make test-hosts-setup`.\n")
        return
    ping = folder / "ping.yml"
    ping.write_text(json.dumps([{"hosts": "all", "become": True, "gather_facts": False, "tasks": [{"ping": {}}]}]))
    with Lab(standins=(), controller_manager=False) as lab, NspawnHost(f"benchmark-{os.getpid()}").start() as host:
        mirror.serve(host)
        lab.api.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": host.name}})

        def seconds(playbook, variables):
            started = time.perf_counter()
            play = playing.playbook(host, playbook, variables, groups=["gvisor_hosts"], environment=lab.environment())
            return time.perf_counter() - started, play.changed

        rows = []
        for name, variables in HOSTS.items():
            seconds("warmpool.k8s.hosts", variables)
            # In turns, so that a change in the machine's load meets both alike.
            rounds = [(seconds(ping, {}), seconds("warmpool.k8s.hosts", variables)) for _ in range(ROUNDS)]
            assert not any(changed for pair in rounds for _, changed in pair)
            one, whole = (statistics.median(pair[index][0] for pair in rounds) for index in (0, 1))
            rows.append((name, f"{whole:.2f} s", f"{one:.2f} s", f"{whole / one:.1f}"))
    print(f"Over SSH with pipelining, labels included; medians of {ROUNDS} runs. The first row's target is {TARGET}.\n")
    table(("Unchanged", "Playbook `hosts`", "One ping", "Ratio"), *rows)
