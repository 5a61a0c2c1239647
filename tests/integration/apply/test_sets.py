"""What pruning deletes, and the limits on it."""

import pytest
from ansible_collections.warmpool.k8s.tests.support.applying import VERSION, actions, core, entry, image, pool, warned


@pytest.fixture
def pruning(namespace):
    return {"set": namespace, "prune": True}


def test_a_set_is_not_emptied_by_a_batch_that_keeps_nothing(apply, refused, pools, pruning):
    apply(pool("a"), pool("b"), **pruning)
    assert "empty set" in refused(pools=[{"name": "a", "state": "absent"}], **pruning)["msg"]
    assert "set is empty" in refused(pool("a"), set="", prune=True)["msg"]
    assert sorted(pools()) == ["a", "b"]


def test_a_copy_of_a_member_is_no_member(apply, lab, namespace, pruning):
    apply(pool(), **pruning)
    exported, elsewhere = lab.api.get(VERSION, "WorkerPool", "p", namespace), lab.create_namespace()
    exported["metadata"]["namespace"] = elsewhere
    assert warned(apply(exported), "warmpool/set is not written")
    assert not apply(pool(), **pruning)["changed"]
    assert lab.api.find(VERSION, "WorkerPool", "p", elsewhere)
    lab.delete_namespace(elsewhere)


def test_the_last_object_of_any_kind_is_pruned(apply, pruning):
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "r"}
    binding = {**core("RoleBinding", "binding", roleRef=role), "apiVersion": "rbac.authorization.k8s.io/v1"}
    apply(pool(), core("Service", "service", spec={"ports": [{"port": 80}]}), binding, **pruning)
    assert actions(apply(pool(), **pruning)) == {"p": "none", "service": "delete", "binding": "delete"}


def test_past_prune_limit_nothing_is_written(apply, refused, pools, pruning):
    apply(pool("a"), pool("b"), **pruning)
    for check in (True, False):
        result = refused(pool("c"), prune_limit=1, check=check, **pruning)
        assert (result["failure"]["reason"], result["changed"], sorted(pools())) == ("PruneLimit", False, ["a", "b"])
    assert actions(apply(pool("c"), prune_limit=2, **pruning)) == {"a": "delete", "b": "delete", "c": "create"}


def test_prune_after_ready_keeps_the_old_pool_while_the_new_one_fails(apply, refused, pools, pruning):
    apply(pools=[entry("old")], **pruning)
    result = refused(pools=[entry("new", image=image("missing"))], prune_after="ready", **pruning)
    assert (result["failure"]["reason"], sorted(pools())) == ("Stalled", ["new", "old"])
    assert "old" in result["not_written"][0]
    apply(pools=[entry("new")], prune_after="ready", **pruning)
    assert sorted(pools()) == ["new"]


def test_only_limits_writing_and_pruning(apply, refused, pools, namespace, pruning):
    apply(pool("ml-old"), pool("search-old"), **pruning)
    batch = pool("ml-new"), pool("search-new")
    assert "matches no namespace/name" in refused(*batch, only=[f"{namespace}/ml-*", "typo/*"], **pruning)["msg"]
    assert actions(apply(*batch, only=[f"{namespace}/ml-*"], **pruning)) == {"ml-new": "create", "ml-old": "delete"}
    assert sorted(pools()) == ["ml-new", "search-old"]
