"""Whatever kubectl's server-side apply takes, and stored as it is given."""

import pytest
from ansible_collections.warmpool.k8s.tests.support.applying import (
    IMAGE,
    VERSION,
    actions,
    core,
    deployment,
    entry,
    pool,
    warned,
)

RBAC = "rbac.authorization.k8s.io"


def of(api_version, kind, name, **body):
    return {**core(kind, name, **body), "apiVersion": api_version}


def test_a_key_that_leaves_string_data_goes(apply, lab, namespace):
    apply(core("Secret", "s", stringData={"a": "1", "b": "2"}))
    assert apply(core("Secret", "s", stringData={"a": "1"}), check=True)["changed"]
    assert apply(core("Secret", "s", stringData={"a": "1"}))["changed"]
    assert list(lab.api.get("v1", "Secret", "s", namespace)["data"]) == ["a"]
    assert not apply(core("Secret", "s", stringData={"a": "1"}))["changed"]


def test_the_fields_of_a_client_side_apply_are_taken_over(apply, pools, lab, namespace):
    made = pool(template={"nodeSelector": {"a": "b"}, "priorityClassName": "high"})
    lab.api.create(
        {**made, "metadata": {"name": "p", "namespace": namespace}}, fieldManager="kubectl-client-side-apply"
    )
    wanted = pool(template={"nodeSelector": {"c": "d"}})
    assert apply(wanted, check=True, diff=True)["diff"][0]["after"]["spec"]["template"] == wanted["spec"]["template"]
    apply(wanted)
    assert pools()["p"]["template"] == wanted["spec"]["template"]
    assert not apply(wanted)["changed"]


@pytest.mark.parametrize("form", [{"definitions": [pool()]}, {"pools": [entry(replicas=0)]}])
def test_exact_removes_what_was_added_by_hand(apply, edit, pools, form):
    apply(**form)
    edit("p", spec={"template": {"priorityClassName": "high"}})
    left = apply(**form)
    assert not left["changed"]
    assert warned(left, '"rival" has set it') == ("definitions" in form)
    [row] = apply(**form, exact=True, check=True)["resources"]
    assert [(item["type"], item["manager"]) for item in row["differences"]] == [("unmanaged", "rival")]
    assert apply(**form, exact=True)["changed"]
    assert "template" not in pools()["p"]
    assert not apply(**form, exact=True)["changed"]


def test_a_pod_may_need_objects_of_its_own_batch(apply, namespace):
    needs = {"runtimeClassName": namespace, "serviceAccountName": "robot", "priorityClassName": namespace}
    batch = [
        core("Pod", "pod", spec={"containers": [{"name": "c", "image": IMAGE}], **needs}),
        of("node.k8s.io/v1", "RuntimeClass", namespace, handler="runsc"),
        core("ServiceAccount", "robot"),
        of("scheduling.k8s.io/v1", "PriorityClass", namespace, value=1),
    ]
    for check in (True, False):
        assert [row["action"] for row in apply(*batch, check=check)["resources"]] == ["create"] * 4
    apply(*batch, state="absent")


def test_fields_that_the_server_keeps_immutable_follow_on_immutable(apply, refused, namespace):
    def batch(number):
        role = {"apiGroup": RBAC, "kind": "Role", "name": f"role-{number}"}
        return [
            of(f"{RBAC}/v1", "RoleBinding", "binding", roleRef=role),
            of("scheduling.k8s.io/v1", "PriorityClass", namespace, value=number),
        ]

    apply(*batch(1))
    assert refused(*batch(2))["failure"]["reason"] == "Immutable"
    assert set(actions(apply(*batch(2), on_immutable="recreate")).values()) == {"recreate"}
    assert not apply(*batch(2))["changed"]
    apply(*batch(2), state="absent")


def test_a_kind_outside_its_groups_preferred_version_is_found(apply):
    bundle = of("certificates.k8s.io/v1beta1", "ClusterTrustBundle", "bundle", spec={"trustBundle": ""})
    assert actions(apply(bundle, state="absent")) == {"bundle": "none"}


def test_the_preview_refuses_what_the_real_write_would(refused, lab, namespace):
    twice = deployment(env=[{"name": "A", "value": value} for value in "12"])
    for check in (True, False):
        assert "duplicate" in refused(pool(), twice, check=check)["msg"]
    assert lab.api.find(VERSION, "WorkerPool", "p", namespace) is None
