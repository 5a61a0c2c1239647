"""gpu_host's RuntimeClass on the real API server. These tasks touch no host."""

import pytest

pytestmark = pytest.mark.slow


NAMED = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "nvidia"}}


def step(state):
    role = {"name": "warmpool.k8s.gpu_host", "tasks_from": "runtime_class"}
    return {"ansible.builtin.import_role": role, "vars": {"gpu_host_state": state}}


def test_only_the_roles_own_class_is_written_and_deleted(lab, play):
    def stored():
        return [each for each in lab.api.list("node.k8s.io/v1", "RuntimeClass") if each["handler"] == "nvidia"]

    play([step("present")])
    assert stored()[0]["scheduling"] == {"nodeSelector": {"warmpool/runtime.nvidia": "true"}}
    assert sum(result["changed"] for result in play([step("present"), step("absent"), step("absent")])) == 1
    assert stored() == []

    theirs = lab.api.create({**NAMED, "handler": "nvidia"})
    play([step("present"), step("absent")])
    assert [each["metadata"]["resourceVersion"] for each in stored()] == [theirs["metadata"]["resourceVersion"]]
    lab.api.delete("node.k8s.io/v1", "RuntimeClass", "nvidia")
