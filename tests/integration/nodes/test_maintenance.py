import platform
import sys

import pytest
import yaml
from ansible_collections.warmpool.k8s.tests.support.playing import ansible_playbook


@pytest.fixture
def maintenance(lab, tmp_path):
    def maintenance(hosts, step, *flags, succeeds=True):
        (tmp_path / "inventory.yml").write_text(yaml.safe_dump({"all": {"hosts": hosts}}))
        arguments = ["-i", "inventory.yml", "warmpool.k8s.maintenance", "-e", f"warmpool_maintenance={step}", *flags]
        return ansible_playbook(tmp_path, *arguments, environment=lab.environment(), succeeds=succeeds)

    return maintenance


def said(played):
    return " ".join(played.output.split())


def test_start_and_end(maintenance, run, lab, fleet, pool, namespace, cordoned):
    name = fleet()
    run("workerpool", **pool(replicas=2, image="w:1"), wait=True)
    hosts = {name: {}, "other": {}}
    assert "Choose the hosts with --limit" in said(maintenance(hosts, "start", succeeds=False))
    assert "would find no room" in said(maintenance(hosts, "start", "--limit", name, succeeds=False))
    assert not cordoned(name)

    maintenance(hosts, "start", "--limit", name, "-e", "warmpool_maintenance_require_room=false")
    assert lab.api.list("v1", "Pod", namespace, fields=f"spec.nodeName={name}") == []
    run("node_drain", nodes=[name], state="uncordoned")  # As the playbook hosts does.
    pending = run.fails("workerpool", **pool(), wait=True, fail_fast=True)
    assert f"This collection has cordoned {name}" in pending["msg"]

    (ended,) = maintenance(hosts, "end", "--limit", name)["prove their pools"]["results"]
    assert (cordoned(name), [row["readiness"]["ready"] for row in ended["pools"]]) == (False, [2])


def test_a_host_is_found_by_its_facts_and_takes_its_clusters_settings(maintenance, lab, new_pod, cordoned):
    name = lab.add_node(platform.node().lower())["metadata"]["name"]
    new_pod(name, "p")
    local = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
    hosts = {"alias": local, "localhost": {**local, "warmpool_allow_disruption": False}}
    played = maintenance(hosts, "start", "--limit", "alias", succeeds=False)
    assert ("set allow_disruption: true" in said(played), cordoned(name)) == (True, False)


def test_a_step_is_required(maintenance):
    assert 'start or end. It is "begin"' in said(maintenance({"a": {}}, "begin", succeeds=False))
