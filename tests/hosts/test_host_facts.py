"""What a test host shares with this machine, and host_facts on a real kernel."""

import json
import os

from ansible_collections.warmpool.k8s.tests.hosts import playing

CAP_SYS_MODULE, CAP_SYS_RAWIO, CAP_SYS_TIME = 16, 17, 25


def test_a_test_host_has_no_hold_on_this_machines_kernel(host):
    status = dict(line.split(":") for line in host.run("grep -E '^(CapBnd|Seccomp):' /proc/1/status").splitlines())
    assert not any(int(status["CapBnd"], 16) >> bit & 1 for bit in (CAP_SYS_MODULE, CAP_SYS_RAWIO, CAP_SYS_TIME))
    assert status["Seccomp"].strip() == "2"
    for kind in ("pid", "net", "mnt", "ipc", "uts", "cgroup"):
        assert host.run(f"readlink /proc/1/ns/{kind}") != os.readlink(f"/proc/self/ns/{kind}")
    own = "-path /proc/sys/net -o -path /proc/sys/kernel/random/boot_id -o -path /sys/fs/cgroup"
    places = "/proc/sys /proc/sysrq-trigger /proc/mtrr /sys"
    assert host.run(f"find {places} '(' {own} ')' -prune -o -type f -writable -print", check=False) == ""


def test_probes_leave_nothing_and_a_plain_user_gets_no_guess(host):
    host.run("useradd --create-home plain; mknod -m 600 /dev/kvm c 1 3")
    look = "cat /proc/1/mountinfo; find /tmp /srv -name '*warmpool*'"
    before = host.run(look)
    probe = {"warmpool.k8s.host_facts": {"state_dir": "/srv/state"}}
    as_plain = {"become": True, "become_user": "plain", "vars": {"ansible_remote_tmp": "/home/plain/.ansible"}}
    save = {"content": "{{ [root.ansible_facts, plain.ansible_facts] | to_json }}", "dest": "/root/facts.json"}
    steps = [{**probe, "register": "root"}, {"warmpool.k8s.host_facts": {}, "register": "plain", **as_plain}]
    playing.tasks(host, [*steps, {"ansible.builtin.copy": save}])
    root, plain = (each["warmpool_host"] for each in json.loads(host.run("cat /root/facts.json")))
    assert host.run(look) == before

    assert root["kvm"]["usable"] is False, "this /dev/kvm is only another name for /dev/null"
    assert root["containerd"]["handlers"] == ["runc"]
    assert root["checks"]["cgroup_v2"]["passed"]
    # The host's root is itself an overlay, so whatever the kernel, /srv can hold no upper layer.
    assert root["checks"]["overlay"]["passed"] is not True
    for name in ("kvm", "overlay"):
        assert plain["checks"][name]["passed"] is None
        assert "become: true" in plain["checks"][name]["message"]
