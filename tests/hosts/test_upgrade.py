"""A host that release 0.1.0 prepared sees no change from today's roles, and they can undo all of it."""

import re
from fnmatch import fnmatch
from pathlib import Path

import pytest
from ansible_collections.warmpool.k8s.tests.hosts import mirror, playing
from ansible_collections.warmpool.k8s.tests.hosts.gpu.equip import equip
from ansible_collections.warmpool.k8s.tests.support import release

CHECKOUT = Path(__file__).resolve().parents[2]
RUNS = "systemctl show --property=InvocationID containerd warmpool-gpu nvidia-fabricmanager"


@pytest.fixture
def released(tmp_path):
    return release.install(tmp_path)


def unlisted(host, names, footprint):
    """Those files of the footprint that neither a role's README nor a package accounts for."""
    readmes = "".join((CHECKOUT / "roles" / name / "README.md").read_text() for name in names)
    patterns = re.findall(r"`(/\S+)`", readmes) + host.run("cat /var/lib/dpkg/info/*nvidia*.list", check=False).split()
    rows = [line.split() for line in footprint]
    paths = {row[0] if row[0].startswith("/") else row[2] for row in rows if row[1] != "d"}
    return sorted(path for path in paths if not any(fnmatch(path, pattern) for pattern in patterns))


def upgrade(host, released, names, variables):
    def state():
        return playing.footprint(host), host.run("dpkg --get-selections")

    roles = [{"ansible.builtin.include_role": {"name": f"warmpool.k8s.{name}"}} for name in names]
    bare = state()
    assert "Probe the host" in playing.tasks(host, roles, variables, environment=released).output
    prepared, runs = state(), host.run(RUNS)
    assert unlisted(host, names, prepared[0] - bare[0]) == []

    assert playing.tasks(host, roles, variables).changed == 0
    assert (state(), host.run(RUNS)) == (prepared, runs)

    playing.tasks(host, roles, {"warmpool_host_state": "absent"})
    assert state() == bare


def test_gvisor_and_microvm_host(host, released):
    playing.pretend_kernel(host)
    mirror.serve(host)
    variables = {
        **mirror.GVISOR,
        **mirror.kata(),
        "gvisor_host_sysctls": {"net.core.somaxconn": 8192},
        "gvisor_host_runsc_config": {"network": "host", "debug": False, "debug-log": '/tmp/"é"\\/'},
        "microvm_host_kata_handlers": ["kata-clh-runtime-rs", "kata-qemu-runtime-rs"],
        "microvm_host_nested": False,
        "microvm_host_group": "vmm",
        "microvm_host_hugepages": {"2Mi": 8},
    }
    upgrade(host, released, ["gvisor_host", "microvm_host"], variables)


def test_gpu_host(host, released):
    variables = {"gpu_host_driver_branch": 590, "gpu_host_default_runtime": True, "gpu_host_imex": "compute_domains"}
    upgrade(host, released, ["gpu_host"], {**equip(host, "hgx"), **variables})
