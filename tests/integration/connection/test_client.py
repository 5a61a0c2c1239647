"""What the client sends is what the server stores, and only on the cluster that is meant."""

import json

import pytest
from ansible_collections.warmpool.k8s.plugins.module_utils.cluster import client as client_module
from ansible_collections.warmpool.k8s.plugins.module_utils.cluster.discovery import Discovery
from ansible_collections.warmpool.k8s.plugins.module_utils.common.errors import Failure
from ansible_collections.warmpool.k8s.plugins.module_utils.common.model import Api
from ansible_collections.warmpool.k8s.plugins.module_utils.entry.task import Task
from ansible_collections.warmpool.k8s.tests.lab.proxy import answer, lose_reply, refuse
from ansible_collections.warmpool.k8s.tests.lab.users import rule
from ansible_collections.warmpool.k8s.tests.support.connecting import failed, glance, succeeded
from ansible_collections.warmpool.k8s.tests.support.running import execute

CONFIG_MAPS = Api("", "v1", "ConfigMap", "configmaps", True)
OTHER_UID = "00000000-0000-4000-8000-000000000000"


def config_map(namespace, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "it", "namespace": namespace}, "data": data}


@pytest.fixture
def client(proxy):
    task = Task({"kubeconfig": str(proxy.kubeconfig)}, environ={})
    with task.running():
        yield task.client


def test_every_character_is_stored_exactly(lab, namespace, run):
    points = [*range(0xD800), *range(0xE000, 0x10000), 0x1F600, 0x1FFFE, 0x10FFFF]
    data = {"all": " ".join(map(chr, points)), "escapes": "\\ud83d\\ude00 \\\u2028 \\/", "delete": "a\x7fb"}

    for content in (data, {**data, "more": "a\u0085b"}, {"ascii": "a\x7fb"}):
        assert run("apply", definitions=[config_map(namespace, **content)])["changed"]
        assert lab.api.get("v1", "ConfigMap", "it", namespace)["data"] == content


def test_a_lone_surrogate_is_refused(client, namespace):
    with pytest.raises(Failure, match=f"ConfigMap {namespace}/it holds U.DCFF"):
        client.apply(CONFIG_MAPS, config_map(namespace, key="a\udcffb"))


def test_a_conditional_delete_spares_a_changed_object(lab, client, namespace):
    seen = lab.api.create(config_map(namespace))
    lab.api.patch("v1", "ConfigMap", "it", namespace, {"data": {"key": "new"}})

    with pytest.raises(Failure) as refusal:
        client.delete(CONFIG_MAPS, seen, unchanged=True)
    assert refusal.value.reason == "Conflict"

    client.delete(CONFIG_MAPS, seen)
    client.delete(CONFIG_MAPS, seen, unchanged=True)
    successor = lab.api.create(config_map(namespace))
    client.delete(CONFIG_MAPS, seen, unchanged=True)
    assert lab.api.get("v1", "ConfigMap", "it", namespace) == successor


def test_a_conditional_delete_does_not_conflict_with_its_own_first_try(lab, client, proxy, namespace):
    held = config_map(namespace)
    held["metadata"]["finalizers"] = ["example.com/hold"]
    proxy.on("write", lose_reply)

    client.delete(CONFIG_MAPS, lab.api.create(held), unchanged=True)

    assert len(proxy.seen("write")) == 2
    lab.api.patch("v1", "ConfigMap", "it", namespace, {"metadata": {"finalizers": None}})


def test_plain_text_is_read_up_to_a_limit(client, proxy):
    proxy.on("read", answer(200, "x" * 3 * client_module.TEXT_LIMIT, "text/plain"), "/log")

    assert client.text("/log") == "x" * client_module.TEXT_LIMIT
    assert client.text("/healthz") == "ok"


def test_another_cluster_gets_no_further_request(lab, proxy, namespace):
    uid = lab.api.get("v1", "Namespace", "kube-system")["metadata"]["uid"]
    options = {"kubeconfig": str(proxy.kubeconfig), "definitions": [config_map(namespace)]}

    failed(execute("apply", {**options, "cluster_uid": OTHER_UID}), "WrongCluster", uid, OTHER_UID)
    failed(execute("apply", options, environ={"K8S_AUTH_CLUSTER_UID": OTHER_UID}), "WrongCluster")
    assert {request.path for request in proxy.requests} == {"/api/v1/namespaces/kube-system"}

    for allowed in (uid, f" {uid.upper()}\n", "", " ", None):
        succeeded(execute("apply", {**options, "cluster_uid": allowed}))


def test_a_user_who_cannot_tell_the_cluster_is_told_so(lab, namespace):
    user = lab.create_user([rule("*", "*")], namespace)

    failed(glance(kubeconfig=str(user.kubeconfig), cluster_uid=OTHER_UID), "Forbidden", "cluster_uid", "kube-system")


def test_a_kind_outside_the_preferred_version_is_found(lab, client, proxy):
    groups = lab.api.request("GET", "/apis")
    apps = next(group for group in groups["groups"] if group["name"] == "apps")
    apps["preferredVersion"] = {"version": "v9"}
    apps["versions"].append({"version": "v9"})
    only = {"kind": "Deployment", "name": "deployments", "namespaced": True, "verbs": ["get"]}
    for path, reply in {"^/apis$": groups, "apps/v9$": {"kind": "APIResourceList", "resources": [only]}}.items():
        proxy.on("read", answer(200, json.dumps(reply), "application/json"), path)
    discovery = Discovery(client)

    assert [api.api_version for api in discovery.search("deployments")] == ["apps/v9"]
    assert [api.api_version for api in discovery.search("StatefulSet")] == ["apps/v1"]


def test_a_broken_api_group_hides_no_other(client, proxy):
    proxy.on("read", refuse(503), "^/apis/batch/", times=float("inf"))
    proxy.on("read", refuse(503), "^/apis/apps/")
    proxy.on("read", refuse(429), "^/api/v1$", times=4)

    found = [api.resource for api in Discovery(client).deletable()]

    assert len(found) == len(set(found))
    assert {"services", "deployments.apps", "horizontalpodautoscalers.autoscaling"} <= set(found)
    assert not {"jobs.batch", "bindings", "componentstatuses"} & set(found)
