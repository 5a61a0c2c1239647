"""docs/changing-a-live-fleet.md, run as it is written, with actors at work."""

import re
import shlex

import pytest
from ansible_collections.warmpool.k8s.tests.lab.nodes import node
from ansible_collections.warmpool.k8s.tests.packaging.commands import CHECKOUT
from ansible_collections.warmpool.k8s.tests.support.actors import fences
from ansible_collections.warmpool.k8s.tests.support.lab_fixtures import bundled_crds
from ansible_collections.warmpool.k8s.tests.support.playing import ansible_playbook

GUIDE = (CHECKOUT / "docs/changing-a-live-fleet.md").read_text()
FILES = re.findall(r"as `(\S+)`:\n\n```yaml\n(.*?)```", GUIDE, re.DOTALL)
COMMANDS = re.findall(r"^\$ ansible-playbook (.*)\n((?:[^$`].*\n)*)", GUIDE, re.MULTILINE)


def play(lab, folder, command, shown):
    """Each line that the guide shows must be in the output, where ... stands for any text."""
    played = ansible_playbook(
        folder, *shlex.split(command), environment=lab.environment(), succeeds=":missing" not in command
    )
    output = " ".join(played.output.split())
    for line in shown.splitlines():
        assert re.search(".*".join(re.escape(part.strip()) for part in line.split("...")), output), played.output


@pytest.mark.slow
def test_the_guide_crashes_no_actor(make_lab, tmp_path):
    lab = make_lab(crds=bundled_crds("substrate"), nodes=[node("node-1"), node("node-2")], actor_api="baseline")
    for name, text in FILES:
        (tmp_path / name).write_text(text)
    play(lab, tmp_path, *COMMANDS[0])

    states = []
    for command, shown in COMMANDS[1:]:
        pools = lab.api.list("ate.dev/v1alpha1", "WorkerPool", "agents")
        for pool in pools:  # Every worker is busy, so whichever goes has an actor to lose.
            name = pool["metadata"]["name"]
            for worker in lab.actors.workers("agents", name, pool["spec"]["replicas"]).values():
                if not worker.actors:
                    lab.actors.start_actor("agents", name, on=worker)
        play(lab, tmp_path, command, shown)
        pools = lab.api.list("ate.dev/v1alpha1", "WorkerPool", "agents")
        states.append([f"{pool['spec']['replicas']} of {pool['spec']['ateomImage'][-2:]}" for pool in pools])
        if command.endswith("=start"):
            assert {pod["spec"].get("nodeName") for pod in lab.api.list("v1", "Pod", "agents")} <= {"node-2", None}
        assert fences(lab, lab.actors, "agents") == []

    assert states[:4] == [["1 of v1", "3 of v1"]] * 2 + [["1 of v2", "3 of v2"], ["1 of v2", "2 of v2"]]
    assert not lab.api.get("v1", "Node", "node-1")["spec"].get("unschedulable")
    actors = [actor for pool in ("canary", "search") for actor in lab.actors.actors("agents", pool)]
    assert {actor.state for actor in actors} - {"RUNNING"} == {"SUSPENDED"}
