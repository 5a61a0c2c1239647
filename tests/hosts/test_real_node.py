"""The playbook `hosts` on a host whose real kubelet has joined the lab."""

import os

import pytest
from ansible_collections.warmpool.k8s.tests.hosts import kubelet, mirror, playing
from ansible_collections.warmpool.k8s.tests.support.running import Runner

# Debian has no gVisor shim. With a real release's tarball here, and its .sha512 beside it, `probe` runs a gVisor pod.
REAL_GVISOR = os.environ.get("WARMPOOL_GVISOR_ARCHIVE", "")
KATA = "kata-qemu-runtime-rs"


@pytest.fixture
def lab(tmp_path):
    with kubelet.KubeletLab(tmp_path, controller_manager=False) as started:
        yield started


def create_pod(lab, name, script, **spec):
    container = {"name": "main", "image": kubelet.IMAGE, "imagePullPolicy": "Never", "command": ["sh", "-c", script]}
    spec = {"containers": [container], "restartPolicy": "Never", "automountServiceAccountToken": False, **spec}
    lab.api.create(
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "default"}, "spec": spec}
    )


def status(lab, name):
    return lab.api.get("v1", "Pod", name, "default")["status"]


def output(lab, host, name):
    lab.eventually(lambda: status(lab, name)["phase"] == "Succeeded", f"the pod {name} to succeed", timeout=300)
    return host.run(f"cat /var/log/pods/default_{name}_*/main/0.log")


def test_a_pod_runs_on_the_node_once_it_is_proven_and_labelled(lab, new_host):
    host = new_host(cgroup_v2=False)
    playing.pretend_kernel(host)
    mirror.serve(host)
    kubelet.join(host, lab)
    create_pod(lab, "bystander", "sleep 3600")
    create_pod(lab, "worker", "echo on the labelled node", nodeSelector={"ate.dev/sandboxClass": "microvm"})
    lab.eventually(lambda: status(lab, "bystander")["phase"] == "Running", "a first pod to run", timeout=300)
    lab.eventually(lambda: status(lab, "worker")["conditions"][0]["reason"] == "Unschedulable", "the worker to wait")
    bystander = host.run("pgrep -fx 'sleep 3600'")

    options = {"groups": ["gvisor_hosts", "microvm_hosts"], "environment": lab.environment()}

    def hosts(**variables):
        playing.playbook(host, "warmpool.k8s.hosts", variables, **options)
        return lab.api.get("v1", "Node", host.name)["metadata"]["labels"]

    labels = hosts(
        **mirror.GVISOR,
        **mirror.kata(),
        gvisor_host_archive=REAL_GVISOR,
        gvisor_host_skip_checks=["cgroup_v2"],
        gvisor_host_runsc_config={"network": "host"},
        warmpool_runtime_classes=True,
    )

    assert "on the labelled node" in output(lab, host, "worker")
    assert host.run("pgrep -fx 'sleep 3600'") == bystander, "Pods must outlive containerd's restart."
    assert ("warmpool/gvisor" in labels) == (host.run("stat -fc %T /sys/fs/cgroup") == "cgroup2fs")
    kata = lab.api.get("node.k8s.io/v1", "RuntimeClass", KATA)
    assert kata["scheduling"]["nodeSelector"].items() <= labels.items()
    assert kata["overhead"] == {"podFixed": {"cpu": "250m", "memory": "320Mi"}}

    if REAL_GVISOR:
        probe = {"targets": [{"kind": "RuntimeClass", "name": "gvisor"}], "image": kubelet.IMAGE}
        (row,) = Runner(lab.kubeconfig)("probe", namespace="default", **probe)["resources"]
        assert "ran on gVisor's kernel" in str(row["evidence"])
    else:
        create_pod(lab, "sandboxed", "dmesg", runtimeClassName="gvisor")
        lab.eventually(lambda: host.run(f"cat {mirror.SHIM_LOG}", check=False), "containerd to start the shim")

    labels = hosts(warmpool_host_state="absent", warmpool_remove_runtime_classes=True)
    assert not [key for key in labels if key.startswith(("warmpool/", "ate.dev/"))]
    assert not lab.api.list("node.k8s.io/v1", "RuntimeClass")
