"""gpu_host beyond its molecule scenario: real apt, dnf, systemd and containerd, with a stand-in GPU and packages."""

import pytest
from ansible_collections.warmpool.k8s.tests.hosts import playing
from ansible_collections.warmpool.k8s.tests.hosts.gpu.equip import (
    configure_as_nvidia_ctk,
    equip,
    install_by_hand,
    pose_as_rhel,
)
from ansible_collections.warmpool.k8s.tests.hosts.gpu.packages import CURRENT, NEXT, OLD

THEIR_HANDLER = """
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.nvidia]
runtime_type = "io.containerd.runc.v2"
options = { BinaryName = "/opt/their/runtime" }
"""


def driver_by_hand(host, version):
    install_by_hand(
        host, "dkms", "linux-headers", f"nvidia-driver-cuda_{version}", f"nvidia-kernel-open-dkms_{version}"
    )


def version(host, package):
    return host.run(f"dpkg-query --show --showformat '${{Version}}' {package}", check=False).removesuffix("-1")


def test_adopted_driver_is_kept_followed_and_left(host):
    variables = equip(host, "nvl")
    driver_by_hand(host, OLD)
    install_by_hand(
        host, "nvidia-container-toolkit-base_1.19", "libnvidia-container*_1.19", "nvidia-container-toolkit_1.19"
    )
    configure_as_nvidia_ctk(host)
    theirs = playing.footprint(host)

    output = playing.role(host, "gpu_host", variables).output
    assert f"does not list the driver {OLD}, so every GPU actor would fail" in output
    assert "Set gpu_host_default_runtime" in output
    assert "ATE_NVIDIA_DRIVER_ROOT=/usr," in output
    host.run("apt-get --yes dist-upgrade")
    found = [version(host, name) for name in ("nvidia-driver-cuda", "nvidia-imex", "nvidia-container-toolkit")]
    assert found == [OLD, OLD, "1.19.0"]
    assert host.run("systemctl is-enabled nvidia-imex", check=False) == "masked"
    assert "/opt/their/runtime" in host.run(
        "containerd config dump >/run/dump; grep 'enable_cdi = true' /run/dump; cat /run/dump"
    )

    # deepops 1186: the driver's owner upgrades it under the loaded module.
    driver_by_hand(host, CURRENT)
    boot = host.run("systemctl show --property=InvocationID containerd")
    assert "A reboot is owed" in playing.role(host, "gpu_host", variables).output
    assert version(host, "nvidia-imex") == CURRENT
    assert host.run("systemctl show --property=InvocationID containerd") == boot

    driver_by_hand(host, OLD)
    playing.role(host, "gpu_host", {"gpu_host_state": "absent"})
    assert playing.footprint(host) == theirs
    assert host.run("apt-mark showhold; ls /run/nvidia-persistence", check=False) == ""
    assert (version(host, "nvidia-driver-cuda"), version(host, "nvidia-imex")) == (OLD, "")


@pytest.mark.slow
def test_rhel_gets_its_stream_and_locks_and_loses_them_again(host):
    variables = {**equip(host, "hgx"), "gpu_host_driver_branch": "590"}
    pose_as_rhel(host)

    playing.role(host, "gpu_host", variables)
    assert host.run("rpm -q --qf '%{version} ' nvidia-open nvidia-fabricmanager").split() == [CURRENT] * 2
    assert "stream=590-open" in host.run("cat /etc/dnf/modules.d/nvidia-driver.module")
    host.run("dnf -y upgrade; dnf -y install other-dkms; systemctl is-active nvidia-fabricmanager")
    assert host.run("rpm -q --qf '%{version} ' nvidia-fabricmanager libnvidia-container1").split() == [
        CURRENT,
        "1.20.0",
    ]

    packages = {"owner": "gpu_host", "manager": "dnf"}
    newer = {"name": "driver", "hold": True, "stream": "nvidia-driver:595-open"}
    newer["packages"] = [{"names": ["nvidia-open"], "version": "595"}]
    switch = {"warmpool.k8s.host_packages": {**packages, "sets": [newer]}}
    assert playing.tasks(host, [switch, switch]).changed == 1
    assert host.run("rpm -q --qf '%{version}' nvidia-driver-cuda") == NEXT

    playing.tasks(host, [{"warmpool.k8s.host_packages": {**packages, "state": "absent"}}])
    assert set(host.run("rpm -qa --qf '%{name} '").split()) == {"dkms", "other-dkms", "gpg-pubkey"}
    assert host.run("ls /etc/yum.repos.d") == "base.repo"
    assert host.run("grep -h '^[a-z].*[0-9]' /etc/dnf/plugins/versionlock.list /etc/dnf/modules.d/*", check=False) == ""


K3S = """[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=sh -c 'test ! -e /usr/bin/nvidia-container-runtime || cp /root/with-nvidia.toml {config}'
"""


@pytest.mark.slow
def test_failing_step_says_why_and_k3s_adds_the_handler_itself(host):
    variables = equip(host)
    driver_by_hand(host, OLD)
    rendered = "/var/lib/rancher/k3s/agent/etc/containerd/config.toml"
    host.write(rendered, "version = 2\n")
    host.write("/root/with-nvidia.toml", f"version = 2\n{THEIR_HANDLER}")
    host.write("/etc/systemd/system/k3s.service", K3S.format(config=rendered))
    host.run("systemctl start k3s; touch /run/cdi")

    output = playing.role(host, "gpu_host", variables, fails=True).output
    assert "last logged" in output
    assert "cannot create directory" in output

    host.run("rm /run/cdi")
    playing.role(host, "gpu_host", variables)
    assert host.run(f"grep -c nvidia {rendered}; ls $(dirname {rendered})").split() == ["1", "config.toml"]
