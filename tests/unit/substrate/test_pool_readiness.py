"""Moments that are hard to hold still on a real API server."""

from datetime import datetime, timezone

import pytest
from ansible_collections.warmpool.k8s.plugins.module_utils.common.model import Goal
from ansible_collections.warmpool.k8s.plugins.module_utils.common.values import put
from ansible_collections.warmpool.k8s.plugins.module_utils.kinds.substrate.pool import KIND
from ansible_collections.warmpool.k8s.tests.support.world import Snapshot

REVISION = "deployment.kubernetes.io/revision"


def meta(name, owner=None, **more):
    owners = [{"kind": owner[0], "uid": owner[1], "controller": True}] if owner else []
    labels = {"ate.dev/worker-pool": "p"}
    return {"name": name, "namespace": "n", "uid": name, "labels": labels, "ownerReferences": owners, **more}


class Scene:
    """A pool of two that is ready."""

    def __init__(self):
        spec = {"replicas": 2, "ateomImage": "w:1", "sandboxClass": "gvisor"}
        status = {"replicas": 2, "readyReplicas": 2, "selector": "x"}
        self.pool = {"apiVersion": "ate.dev/v1alpha1", "kind": "WorkerPool", "spec": spec, "status": status}
        self.pool["metadata"] = meta("p", uid="pool")
        self.template = {"metadata": {}, "spec": {"containers": [{"name": "ateom", "image": "w:1"}]}}
        self.deployment = {
            "kind": "Deployment",
            "metadata": meta("p", ("WorkerPool", "pool"), generation=2, annotations={REVISION: "2"}),
            "spec": {"replicas": 2, "template": self.template},
            "status": {"observedGeneration": 2, "replicas": 2, "updatedReplicas": 2, "availableReplicas": 2},
        }
        self.others = [
            {"kind": "ReplicaSet", "metadata": meta(name, ("Deployment", "p"), annotations={REVISION: revision})}
            for name, revision in (("old", "1"), ("new", "2"))
        ]
        self.pods = [pod("a"), pod("b")]

    def judge(self, min_ready=None, unreadable=()):
        world = Snapshot(self.deployment, *self.others, *self.pods, unreadable=unreadable)
        return KIND.judge(self.pool, world, Goal(min_ready))


def pod(name, replica_set="new", waiting=None, **container):
    state = {"state": {"waiting": {"reason": waiting}}} if waiting else {}
    return {
        "kind": "Pod",
        "metadata": meta(name, ("ReplicaSet", replica_set)),
        "spec": {"containers": [{"name": "ateom", "image": "w:1"}]},
        "status": {
            "conditions": [{"type": "Ready", "status": str(not waiting)}],
            "containerStatuses": [{"name": "ateom", "ready": not waiting, **state, **container}],
        },
    }


@pytest.fixture
def scene():
    scene = Scene()
    assert scene.judge().state == "ready"
    return scene


@pytest.mark.parametrize(
    ("path", "value", "option"),
    [
        (("replicas",), 1, "replicas"),
        (("ateomImage",), "w:2", "image"),
        (("sandboxClass",), "microvm", "sandbox_class"),
        (("template", "nodeSelector"), {"a": "b"}, "node_selector"),
        (("template", "tolerations"), [{"operator": "Exists"}], "tolerations"),
        (("template", "priorityClassName"), "high", "priority_class_name"),
        (("template", "serviceAccountName"), "mine", "service_account_name"),
        (("template", "resources"), {"limits": {"cpu": "1"}}, "resources"),
        (("template", "labels"), {"a": "b"}, "pod_labels"),
        (("template", "annotations"), {"a": "b"}, "pod_annotations"),
    ],
)
def test_a_change_that_has_not_reached_the_deployment_is_not_ready(scene, path, value, option):
    put(scene.pool, ("spec", *path), value)
    verdict = scene.judge()
    assert (verdict.state, verdict.message) == ("pending", f"its Deployment does not have the pool's {option}")


def test_a_removed_field_must_leave_the_deployment(scene):
    scene.template["spec"]["nodeSelector"] = {"a": "b"}
    assert scene.judge().state == "pending"


def test_only_the_controllers_own_marks_can_be_stale(scene):
    scene.template["metadata"]["labels"] = {"added": "x"}
    assert scene.judge().state == "ready"
    fields = {"f:spec": {"f:template": {"f:metadata": {"f:labels": {"f:added": {}}}}}}
    scene.deployment["metadata"]["managedFields"] = [{"operation": "Apply", "fieldsV1": fields}]
    assert scene.judge().state == "pending"


def test_quantities_are_compared_by_amount(scene):
    scene.pool["spec"]["template"] = {"resources": {"limits": {"cpu": "0.5", "memory": "1024Mi"}, "claims": [{}]}}
    scene.template["spec"]["containers"][0]["resources"] = {"limits": {"cpu": "500m", "memory": "1Gi"}}
    assert scene.judge().state == "ready"


def test_counters_of_an_earlier_generation_prove_nothing(scene):
    scene.deployment["metadata"]["generation"] = 3
    assert scene.judge().state == "pending"


def test_the_deployment_of_an_earlier_pool_of_the_name_proves_nothing_and_will_go(scene):
    scene.pool["metadata"]["uid"] = "created again"
    assert scene.judge().state == "pending"


def test_pods_overrule_counters_that_trail_them(scene):
    scene.pods[1] = pod("b", waiting="ContainerCreating")
    assert (scene.judge().state, scene.judge().ready) == ("pending", 1)


@pytest.mark.parametrize("unreadable", [(), ("Pod",)])
def test_old_workers_do_not_count_towards_min_ready(scene, unreadable):
    scene.deployment["status"].update(replicas=3, updatedReplicas=1)
    scene.pods = [pod("a", "old"), pod("b", "old"), pod("c", waiting="ContainerCreating")]
    assert scene.judge(1, unreadable).state == "pending"
    scene.deployment["status"]["availableReplicas"] = 3
    scene.pods[2] = pod("c")
    assert [scene.judge(goal, unreadable).state for goal in (1, "50%", "51%", None)] == ["ready"] * 2 + ["pending"] * 2


def test_what_ails_an_old_worker_is_no_cause(scene):
    scene.deployment["status"].update(replicas=3, updatedReplicas=1, availableReplicas=0)
    scene.pods = [pod("a", "old", "InvalidImageName"), pod("c", waiting="ContainerCreating")]
    assert scene.judge().causes == ()


def test_crash_loops_fold_into_one_cause_that_names_the_worst(scene):
    last = {"terminated": {"reason": "OOMKilled", "exitCode": 137}}
    scene.pods = [pod(n, waiting="CrashLoopBackOff", restartCount=c, lastState=last) for n, c in (("a", 2), ("b", 5))]
    (cause,) = scene.judge().causes
    assert (cause.object, cause.count, cause.hint) == ("Pod n/b", 2, "raise its memory limit")
    assert "5 restarts; last reason OOMKilled" in cause.message


@pytest.mark.parametrize(("year", "held"), [(datetime.now(timezone.utc).year + 1, True), (2020, False)])
def test_a_worker_that_has_just_restarted_must_stay_up(scene, year, held):
    scene.pods[0] = pod("a", restartCount=3, state={"running": {"startedAt": f"{year}-01-01T00:00:00Z"}})
    assert (scene.judge().state, scene.judge().hold > 0) == ("ready", held)


def test_a_refusal_that_has_been_put_right_is_not_final(scene):
    message = 'pods "p-x-" is forbidden: no PriorityClass with name high was found'
    scene.pool["spec"]["template"] = {"priorityClassName": "high"}
    scene.template["spec"]["priorityClassName"] = "high"
    conditions = [{"type": "ReplicaFailure", "status": "True", "message": message}]
    scene.deployment["status"] = {"observedGeneration": 2, "conditions": conditions}
    assert scene.judge().state == "failed"
    scene.others.append({"kind": "PriorityClass", "metadata": {"name": "high"}})
    assert scene.judge().state == "pending"
