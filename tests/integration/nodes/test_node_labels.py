import pytest
import yaml
from ansible_collections.warmpool.k8s.tests.support.playing import ansible_playbook
from ansible_collections.warmpool.k8s.tests.support.probes import probe

CLASS = "ate.dev/sandboxClass"


@pytest.fixture
def role(lab, tmp_path):
    """Runs the role on these hosts, with their variables."""

    def role(hosts, *flags, succeeds=True, **variables):
        (tmp_path / "inventory.yml").write_text(yaml.safe_dump({"all": {"hosts": hosts}}, sort_keys=False))
        play = {"hosts": "all", "gather_facts": False, "vars": variables, "roles": ["warmpool.k8s.node_labels"]}
        (tmp_path / "play.yml").write_text(yaml.safe_dump([play]))
        arguments = ["-i", "inventory.yml", "play.yml", *flags]
        return ansible_playbook(tmp_path, *arguments, environment=lab.environment(), succeeds=succeeds)

    return role


def test_labels_follow_the_probes_and_the_inventory(role, new_node, labels, taints):
    kvm, gpu, plain = new_node(labels={"theirs": "x"}), new_node(), new_node()
    hosts = {
        kvm: {"warmpool_host": probe(), "node_labels_microvm_taint": True, "warmpool_node_labels": {"rack": 1}},
        "alias": {
            "warmpool_host": probe(kvm=False, gpus=8),
            "warmpool_node_name": gpu,
            "node_labels_nvidia_keys": True,
        },
        plain: {"warmpool_node_labels": {CLASS: "microvm", "me": "{{ inventory_hostname }}"}},
        "bastion": {},
    }
    assert role(hosts)["labels and taints"]["unmatched"] == ["bastion"]
    assert labels(kvm).items() >= {CLASS: "microvm", "warmpool/kvm": "true", "rack": "1"}.items()
    assert (taints(kvm), taints(gpu)) == ([f"{CLASS}=microvm:NoSchedule"], [])
    assert (labels(gpu)["nvidia.com/gpu.count"], CLASS in labels(gpu)) == ("8", False)
    assert labels(plain) == {CLASS: "microvm", "me": plain}
    assert not role(hosts)["labels and taints"]["changed"]

    # KVM is lost on one host, the next is not probed this time, and the last is left out.
    before = labels(gpu), labels(plain)
    hosts[kvm]["warmpool_host"] = probe(kvm=False)
    del hosts["alias"]["warmpool_host"]
    hosts[plain] = {}
    role(hosts, "--limit", f"!{plain}")
    assert (labels(gpu), labels(plain)) == before
    assert (labels(kvm).keys() & {CLASS, "warmpool/kvm", "warmpool/gvisor"}, taints(kvm)) == ({"warmpool/gvisor"}, [])

    role(hosts, node_labels_state="absent")
    assert [labels(name) for name in (kvm, gpu, plain)] == [{"theirs": "x"}, {}, {}]


def test_two_hosts_for_one_node_fail_before_any_write(role, lab, new_node, labels):
    name, other = new_node(), new_node()
    address = lab.api.get("v1", "Node", name)["status"]["addresses"][0]["address"]
    wish = {"warmpool_node_labels": {"a": "b"}}
    played = role({other: wish, name: wish, "twin": {**wish, "ansible_host": address}}, succeeds=False)

    assert played["labels and taints"]["failure"]["reason"] == "Ambiguous"
    assert labels(name) == labels(other) == {}


def test_host_variables_given_to_the_play_are_refused(role, new_node):
    played = role({new_node(): {}}, warmpool_node_labels={"a": "b"}, succeeds=False)
    assert "move it to host_vars or group_vars" in played.output
