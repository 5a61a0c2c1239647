"""What only a real kernel can show. `make test-vm` runs these on emulated machines."""

import os

import pytest
from ansible_collections.warmpool.k8s.tests.hosts import mirror, playing
from ansible_collections.warmpool.k8s.tests.hosts.vm import VirtualHost

pytestmark = pytest.mark.vm

STATE = """
stat -c %G:%a /dev/kvm /dev/vhost-net /dev/vhost-vsock
cat /sys/module/kvm_amd/parameters/nested /sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages
sysctl -n net.ipv4.neigh.default.gc_thresh3 user.max_user_namespaces
"""
LOADED = "cd /sys/module; ls -d overlay veth nf_tables tun vhost_net vhost_vsock"
BOOT_ID = "cat /proc/sys/kernel/random/boot_id"


def both_roles(host, variables, then, **options):
    roles = [{"ansible.builtin.include_role": {"name": f"warmpool.k8s.{name}_host"}} for name in ("gvisor", "microvm")]
    return playing.tasks(host, [*roles, {"ansible.builtin.assert": {"that": then}}], variables, **options)


def test_modules_udev_and_kvm_through_a_reboot_and_removal():
    variables = {
        **mirror.GVISOR,
        "warmpool_dense_hosts": True,
        "microvm_host_nested": False,
        "microvm_host_group": "vmm",
        "microvm_host_device_mode": "0664",
        "microvm_host_hugepages": {"2Mi": 16},
    }
    usable = ["warmpool_host.gvisor.usable", "warmpool_host.microvm.usable"]
    with VirtualHost(f"vm-{os.getpid()}").start("trixie") as host:
        mirror.serve(host)
        host.write("/etc/sysctl.d/50-hardening.conf", "user.max_user_namespaces = 0\n")
        host.run("sysctl --system")
        files, state, boot = playing.footprint(host), host.run(STATE), host.run(BOOT_ID)
        # An open /dev/kvm keeps the module from being reloaded, as a running guest does.
        host.run("systemd-run --quiet sh -c 'exec sleep infinity </dev/kvm'")

        both_roles(host, variables, [*usable, "microvm_host_reboot_required"])
        assert host.run(STATE).split() == [*["vmm:664"] * 3, "1", "16", "32768", "4096"]
        assert host.run(BOOT_ID) == boot

        rebooting = both_roles(host, {**variables, "warmpool_reboot_ok": True}, usable)
        assert rebooting.changed == 1, "Only the reboot is a change: the boot itself must bring back every setting."
        assert host.run(BOOT_ID) != boot
        assert host.run(STATE).split() == [*["vmm:664"] * 3, "0", "16", "32768", "4096"]
        host.run(LOADED)

        both_roles(host, {"warmpool_host_state": "absent"}, ["not warmpool_host.gvisor.usable"])
        assert host.run(STATE) == state
        assert playing.footprint(host) == files


def test_linux_6_1_is_refused_for_its_overlayfs():
    with VirtualHost(f"vm-{os.getpid()}").start("bookworm") as host:
        assert host.run("uname -r").startswith("6.1.")
        assert "lacks the lowerdir+ option" in playing.role(host, "gvisor_host", fails=True).output
