"""microvm_host with a real systemd and containerd, and stand-ins for the kernel and Kata."""

import pytest
from ansible_collections.warmpool.k8s.tests.hosts import mirror, playing

BOOT_ID = "cat /proc/sys/kernel/random/boot_id"
QEMU, CLH = "kata-qemu-runtime-rs", "kata-clh-runtime-rs"


@pytest.fixture
def host(host):
    playing.pretend_kernel(host)
    return host


def microvm(host, variables=None, then=(), **options):
    steps = [{"ansible.builtin.include_role": {"name": "warmpool.k8s.microvm_host"}}]
    return playing.tasks(
        host, steps + [{"ansible.builtin.assert": {"that": that}} for that in then], variables, **options
    )


def test_a_dropped_kata_handler_goes_and_those_of_others_stay(host):
    mirror.serve(host)
    runtimes = 'plugins."io.containerd.grpc.v1.cri".containerd.runtimes'
    theirs = (
        f'[{runtimes}.runc]\nruntime_type = "io.containerd.runc.v2"\n[{runtimes}.kata-fc]\nruntime_type = "a.b.c"\n'
    )
    host.run("cat >>/etc/containerd/config.toml", stdin=theirs)
    before = playing.footprint(host)
    handlers = "warmpool_host.containerd.handlers"

    both = {**mirror.kata(), "microvm_host_kata_handlers": [QEMU, CLH]}
    microvm(host, both, then=[f"{handlers} == {[CLH, 'kata-fc', QEMU, 'runc']}"])
    microvm(host, mirror.kata(), then=[f"{handlers} == {['kata-fc', QEMU, 'runc']}"])
    assert host.run("grep -c kata-static /srv/requests.log") == "1"

    microvm(host, {"microvm_host_state": "absent"}, then=[f"{handlers} == ['kata-fc', 'runc']"])
    assert playing.footprint(host) == before


def test_a_host_with_mshv_is_refused_with_every_other_problem(host):
    host.run("mknod /dev/mshv c 1 3")
    before = playing.footprint(host)

    play = microvm(host, {"microvm_host_kata": True, "microvm_host_kata_handlers": ["kata-fc"]}, fails=True)

    assert "/dev/mshv, which microVM workers cannot use" in play.output
    assert "Set microvm_host_kata_go_checksum" in play.output
    assert "devmapper snapshotter" in play.output
    assert playing.footprint(host) == before


@pytest.mark.slow
def test_a_busy_module_owes_a_reboot_until_one_is_allowed(host):
    host.run("modprobe kvm_intel; echo 1 >/sys/module/kvm_intel/refcnt")
    boot = host.run(BOOT_ID)
    variables = {"microvm_host_nested": False}

    owed = microvm(host, variables, then=["microvm_host_reboot_required is true"])
    assert "A reboot is owed. kvm_intel.nested can become 0" in owed.output
    assert host.run(BOOT_ID) == boot

    done = ["microvm_host_reboot_required is false", "warmpool_host.kvm.nested is false"]
    microvm(host, {**variables, "warmpool_reboot_ok": True}, then=done)
    assert host.run(BOOT_ID) != boot


@pytest.mark.slow
def test_the_kubelet_is_restarted_for_new_huge_pages_only(host):
    host.run("systemd-run --quiet --unit=kubelet sleep infinity")
    started = "systemctl show --property=InvocationID kubelet"
    first = host.run(started)

    microvm(host)
    assert host.run(started) == first

    microvm(host, {"microvm_host_hugepages": {"2Mi": 4}})
    assert host.run(started) != first
