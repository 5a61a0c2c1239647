import pytest
from ansible_collections.warmpool.k8s.tests.lab.proxy import drop


@pytest.fixture
def pool_on(run, namespace):
    def pool_on(node):
        selector = {"kubernetes.io/hostname": node}
        run("workerpool", name="pool", namespace=namespace, replicas=2, image="w:1", node_selector=selector, wait=True)

    return pool_on


def pods_on(lab, node, namespace):
    return lab.api.list("v1", "Pod", namespace, fields=f"spec.nodeName={node}")


def set_cordon(lab, node, value):
    lab.api.patch("v1", "Node", node, None, {"spec": {"unschedulable": value}}, manager="kubectl")


def test_lifecycle(play, path, lab, namespace, new_node, pool_on, cordoned):
    name = new_node()
    pool_on(name)
    lab.eventually(lambda: pods_on(lab, name, "ate-system"), "atelet")
    drain = {"warmpool.k8s.node_drain": {"nodes": [{"name": name}]}}
    release = {"warmpool.k8s.node_drain": {"nodes": [{"name": name}], "state": "uncordoned"}}
    played = play([{**drain, "check_mode": True}, drain, drain, release, release], path=path)

    assert [result["changed"] for result in played] == [True, True, False, True, False]
    assert [result["workers"] for result in played] == [2, 2, 0, 0, 0]
    assert played[0]["nodes"] == played[1]["nodes"]
    assert f"2 workers of {namespace}/pool. Their running actors crash" in " ".join(played.output.split())
    assert not cordoned(name)
    assert pods_on(lab, name, "ate-system")


def test_a_budget_holds_and_a_later_run_uncordons(run, lab, namespace, new_node, pool_on, cordoned):
    name = new_node()
    pool_on(name)
    spec = {"minAvailable": 2, "selector": {"matchLabels": {"ate.dev/worker-pool": "pool"}}}
    metadata = {"name": "keep", "namespace": namespace}
    lab.api.create({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": metadata, "spec": spec})
    result = run.fails("node_drain", nodes=[{"name": name}], wait_timeout=1)

    assert [(cause["reason"], cause["count"]) for cause in result["causes"]] == [("DisruptionBudget", 2)]
    assert "budget keep" in result["msg"]
    assert f"Still cordoned: {name}" in result["msg"]
    assert len(pods_on(lab, name, namespace)) == 2
    assert run("node_drain", nodes=[{"name": name}], state="uncordoned")["changed"]
    assert not cordoned(name)


def test_it_waits_for_pods_to_end_and_bears_a_dropped_eviction(run, lab, proxy, namespace, new_node, pool_on):
    name = new_node()
    pool_on(name)
    lab.fault(namespace, "terminating")
    result = run.fails("node_drain", nodes=[{"name": name}], wait_timeout=0)
    assert [cause["reason"] for cause in result["causes"]] == ["Terminating"]

    lab.heal(namespace)
    run("node_drain", nodes=[{"name": name}], state="uncordoned")
    pool_on(name)
    dropped = proxy.on("write", drop, path="eviction")
    run("node_drain", nodes=[{"name": name}], kubeconfig=proxy.kubeconfig)
    assert (dropped.hits, pods_on(lab, name, namespace)) == (1, [])


def test_pods_that_would_be_lost_need_consent(run, lab, namespace, new_node, cordoned):
    name = new_node()
    spec = {"nodeName": name, "containers": [{"name": "c", "image": "i"}], "volumes": [{"name": "v", "emptyDir": {}}]}
    lab.api.create({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p", "namespace": namespace}, "spec": spec})
    result = run.fails("node_drain", nodes=[{"name": name}])

    assert (result["failure"]["reason"], len(result["findings"]), cordoned(name)) == ("InUse", 2, False)
    result = run("node_drain", nodes=[{"name": name}], force=True, delete_emptydir_data=True)
    assert result["nodes"][0]["evicted"] == [f"{namespace}/p"]


def test_only_our_own_cordons_are_lifted(run, lab, new_node, cordoned):
    ours, theirs, retaken = new_node(), new_node(unschedulable=True), new_node()
    nodes = [{"name": name} for name in (ours, theirs, retaken)]
    run("node_drain", nodes=nodes, state="cordoned")
    set_cordon(lab, retaken, None)
    set_cordon(lab, retaken, True)
    run("node_drain", nodes=nodes, state="uncordoned")

    assert [cordoned(name) for name in (ours, theirs, retaken)] == [False, True, True]
    assert "annotations" not in lab.api.get("v1", "Node", retaken)["metadata"]


def test_a_node_that_is_not_ready_stays_cordoned(run, new_node, cordoned):
    name = new_node(ready=False)
    run("node_drain", nodes=[{"name": name}], state="cordoned")
    result = run.fails("node_drain", nodes=[{"name": name}], state="uncordoned", wait_timeout=0)

    assert (result["causes"][0]["reason"], cordoned(name)) == ("NodeNotReady", True)
    run("node_drain", nodes=[{"name": name}], state="uncordoned", wait=False)
    assert not cordoned(name)
