"""The playbook hosts with stand-ins for the host roles and the probe, which must never run on this machine."""

import shutil
import socket
import sys
from pathlib import Path

import pytest
import yaml
from ansible_collections.warmpool.k8s.tests.support.playing import ansible_playbook
from ansible_collections.warmpool.k8s.tests.support.probes import probe

CHECKOUT = Path(__file__).resolve().parents[3]
CLASS = "ate.dev/sandboxClass"
PROBE = """
from ansible.plugins.action import ActionBase
class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        if "gather_subset" in self._task.args:
            self._low_level_execute_command("true")
        return {"ansible_facts": {"warmpool_host": task_vars["pretend_probe"]}}
"""
ROLE = [
    {"name": "Stand in", "ansible.builtin.assert": {"that": "pretend_broken is undefined", "fail_msg": "It broke."}},
    {"name": "Gather for {{ role_name }}", "warmpool.k8s.host_facts": {}},
]


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    root = tmp_path_factory.mktemp("collection")
    copy = root / "ansible_collections/warmpool/k8s"
    for part in ("meta", "plugins", "playbooks", "roles/node_labels", "roles/host_common", "roles/workloads"):
        shutil.copytree(CHECKOUT / part, copy / part)
    (copy / "plugins/action/host_facts.py").write_text(PROBE)
    for kind in ("gvisor", "microvm", "gpu"):
        (copy / f"roles/{kind}_host/tasks").mkdir(parents=True)
        (copy / f"roles/{kind}_host/tasks/main.yml").write_text(yaml.safe_dump(ROLE))
    return {"ANSIBLE_COLLECTIONS_PATH": str(root), "ANSIBLE_COLLECTIONS_SCAN_SYS_PATH": "false", "PYTHONPATH": ""}


@pytest.fixture
def hosts(lab, collection, tmp_path):
    def hosts(groups, *flags, succeeds=True):
        shared = {"ansible_connection": "local", "ansible_become": False, "ansible_python_interpreter": sys.executable}
        children = {group: {"hosts": members} for group, members in groups.items()}
        inventory = {"all": {"vars": {**shared, "pretend_probe": probe()}, "children": children}}
        (tmp_path / "inventory.yml").write_text(yaml.safe_dump(inventory, sort_keys=False))
        arguments = ["-i", "inventory.yml", "warmpool.k8s.hosts", *flags]
        played = ansible_playbook(tmp_path, *arguments, environment=lab.environment() | collection, succeeds=succeeds)
        assert "Could not match" not in played.output
        return played

    return hosts


@pytest.fixture
def unreachable():
    """The variables of a host whose port is bound, so that nothing else can take it, and closed."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield {"ansible_connection": "ssh", "ansible_host": "127.0.0.1", "ansible_port": closed.getsockname()[1]}


def test_hosts_in_no_group_are_labelled_without_a_connection(hosts, new_node, labels, unreachable):
    name = new_node()
    hosts({"gpu_hosts": {}, "others": {name: {**unreachable, "warmpool_node_labels": {"a": "b"}}}})
    assert labels(name) == {"a": "b"}


def test_a_failure_stops_the_roll_and_a_rerun_mends_it(hosts, run, new_node, labels, cordoned):
    sound, broken, later = new_node(unschedulable=True), new_node(), new_node()
    run("node", owner="node_labels.probe", nodes=[{"name": broken, "labels": {CLASS: "microvm"}}])
    fault = {"pretend_broken": True, "pretend_probe": probe(kvm=False)}
    groups = {"gvisor_hosts": {sound: {}}, "microvm_hosts": {broken: fault, later: {}}}
    played = hosts(groups, "-e", "warmpool_drain=true warmpool_batch_size=2", succeeds=False)

    assert f"The run stops here, because {broken} failed" in played["Stop after a failure"]["msg"]
    assert [row["result"]["msg"] for row in played.records if "be prepared" in row["task"]][-1].startswith(
        "It broke. Its Node stays cordoned"
    )
    assert [cordoned(name) for name in (sound, broken, later)] == [True, True, False]
    assert "warmpool/kvm" in labels(sound)
    assert [CLASS in labels(name) for name in (sound, broken, later)] == [False, False, False]

    groups["microvm_hosts"][broken] = {}
    hosts(groups, "-e", "warmpool_batch_size=3")
    assert [cordoned(name) for name in (sound, broken, later)] == [True, False, False]
    assert [CLASS in labels(name) for name in (sound, broken, later)] == [False, True, True]


def test_the_node_of_an_unreachable_host_is_left_as_it_is(hosts, run, lab, new_node, labels, cordoned, unreachable):
    sound, lost, later = new_node(), new_node(), new_node()
    run("node", owner="node_labels.probe", nodes=[{"name": lost, "labels": {CLASS: "microvm"}}])
    before = lab.api.get("v1", "Node", lost)
    groups = {"microvm_hosts": {lost: unreachable, sound: {}, later: {}}}
    played = hosts(groups, "-e", "warmpool_drain=true warmpool_batch_size=2", succeeds=False)

    assert f"because {lost} failed or could not be reached" in played["Stop after a failure"]["msg"]
    assert lab.api.get("v1", "Node", lost) == before
    assert (labels(sound)[CLASS], cordoned(sound), labels(later)) == ("microvm", False, {})


def test_each_host_gets_its_driver_before_gvisor(hosts, new_node):
    plain, both = new_node(), new_node()
    groups = {"gvisor_hosts": {plain: {}, both: {}}, "gpu_hosts": {both: {}}}
    played = hosts(groups, "--forks", "1", "-e", "warmpool_batch_size=2")
    tasks = [row["task"] for row in played.records if row["host"] == both and "Gather for" in row["task"]]
    assert tasks == ["Gather for gpu_host", "Gather for gvisor_host"]


def test_the_tag_labels_probes_and_runs_no_role(hosts, new_node, labels):
    name, left_out = new_node(), new_node()
    groups = {"microvm_hosts": {name: {"pretend_broken": True}, left_out: {}}}
    hosts(groups, "--tags", "labels", "--limit", name, "-e", "warmpool_drain=true")
    assert (labels(name)[CLASS], labels(left_out)) == ("microvm", {})


def test_check_mode_writes_nothing(hosts, lab, new_node):
    name = new_node()
    before = lab.api.get("v1", "Node", name)
    played = hosts({"gpu_hosts": {name: {"warmpool_drain": True}}}, "--check")
    assert played["Drain the Nodes"]["changed"]
    assert played["labels and taints"]["changed"]
    assert lab.api.get("v1", "Node", name) == before
