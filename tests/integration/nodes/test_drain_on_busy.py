import pytest
from ansible_collections.warmpool.k8s.tests.support.actors import actor_api, fences, make_pool, template  # noqa: F401


@pytest.fixture(scope="module", autouse=True)
def _node_for_the_api(lab):
    lab.add_node("system")


@pytest.fixture
def busy_node(fleet, namespace, actor_api, make_pool):  # noqa: F811
    """A node with two workers and one actor. Another node has room for them."""
    name = fleet()
    workers = make_pool(2, node_selector={"fleet": namespace})
    fleet()
    return name, actor_api.start_actor(namespace, "agents", on=workers[0])


def test_a_busy_node_is_refused_or_its_actor_suspended(run, lab, namespace, busy_node, actor_api, template, cordoned):  # noqa: F811
    name, actor = busy_node
    options = {"nodes": [name], "actor_template": template}
    refused = run.fails("node_drain", on_busy="fail", **options)
    preview = run("node_drain", on_busy="suspend", check=True, **options)
    assert (refused["failure"]["reason"], actor.state, cordoned(name)) == ("Busy", "RUNNING", False)

    result = run("node_drain", on_busy="suspend", **options)
    assert (actor.state, result["workers"], len(result["actors"]["suspended"])) == ("SUSPENDED", 2, 1)
    assert (result["actors"], result["nodes"]) == (preview["actors"], preview["nodes"])
    assert fences(lab, actor_api, namespace) == []


def test_nothing_is_written_without_the_api(run, fleet, pool, cordoned):
    name = fleet()
    run("workerpool", **pool(replicas=1, image="w:1"), wait=True)
    result = run.fails("node_drain", nodes=[name], on_busy="wait")
    assert (result["changed"], cordoned(name), "Substrate" in result["msg"]) == (False, False, True)
