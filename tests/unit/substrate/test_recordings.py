"""Replays recordings of Substrate's real controller through the readiness function."""

import pytest
from ansible_collections.warmpool.k8s.plugins.module_utils.common.model import Goal, Ref
from ansible_collections.warmpool.k8s.plugins.module_utils.common.values import dig
from ansible_collections.warmpool.k8s.plugins.module_utils.kinds.substrate.pool import KIND
from ansible_collections.warmpool.k8s.tests.support.world import replay

#: How each recording ends: ready, gone, or with this cause.
ENDINGS = {
    "baseline/bad-affinity": "InvalidSpec",
    "baseline/bad-toleration": "InvalidSpec",
    "baseline/bad-update": "InvalidSpec",
    "baseline/create": "ready",
    "baseline/create-gates-off": "ready",
    "baseline/delete": "gone",
    "baseline/gpu-no-node": "Unschedulable",
    "baseline/image-change": "ready",
    "baseline/image-change-bad": "ImagePullBackOff",
    "baseline/microvm-no-node": "Unschedulable",
    "baseline/missing-priority-class": "PriorityClassNotFound",
    "baseline/missing-sandbox-config": "ready",
    "baseline/name-63": "ready",
    "baseline/name-64": "InvalidSpec",
    "baseline/name-clash": "DeploymentNotOwned",
    "baseline/pod-security-baseline": "PodSecurity",
    "baseline/pod-security-restricted": "PodSecurity",
    "baseline/scale-down": "ready",
    "early/create": "ready",
    "early/image-change": "ready",
    "early/name-63": "ready",
    "early/name-64": "InvalidSpec",
}


def has_its_workers(pool, world):
    """The truth, from the pods alone."""
    wanted = pool["spec"]
    good = [
        pod
        for pod in world.of_kind("Pod")
        if "deletionTimestamp" not in pod["metadata"]
        and pod["spec"]["containers"][0]["image"] == wanted["ateomImage"]
        and all(
            item in pod["spec"].get("tolerations", ()) for item in dig(wanted, "template", "tolerations", default=())
        )
        and any((c["type"], c["status"]) == ("Ready", "True") for c in pod["status"].get("conditions", ()))
    ]
    return len(good) >= wanted["replicas"]


def test_every_recording_is_listed(recordings):
    folder = recordings / "traces" / "substrate"
    assert {f"{path.parent.name}/{path.stem}" for path in folder.glob("*/*.jsonl")} == set(ENDINGS)


@pytest.mark.parametrize(("name", "ending"), ENDINGS.items())
def test_never_falsely_ready_and_right_at_the_end(recordings, name, ending):
    for line, world in replay(recordings / "traces" / "substrate" / f"{name}.jsonl"):
        world.unreadable = ("Node",)  # They were not recorded.
        for pool in world.of_kind("WorkerPool"):
            verdict = KIND.judge(pool, world, Goal())
            assert verdict.state != "ready" or has_its_workers(pool, world), line["t"]
            assert verdict.state != "failed" or ending not in ("ready", "gone"), line["t"]
    if ending == "gone":
        assert not world.of_kind("WorkerPool")
        assert len(list(KIND.remains(Ref.of(pool), None, world))) == len(world.of_kind("Pod"))
    elif ending == "ready":
        assert verdict.state == "ready"
    else:
        assert verdict.state != "ready"
        assert verdict.causes[0].reason == ending
        assert verdict.causes[0].hint
