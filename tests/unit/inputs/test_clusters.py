"""Each task gets its own cluster's credentials and files, and never another's."""

import pytest
from ansible_collections.warmpool.k8s.plugins.module_utils.common.errors import Failure
from ansible_collections.warmpool.k8s.plugins.plugin_utils.inputs.clusters import access, path_for_cluster
from ansible_collections.warmpool.k8s.tests.support.inventories import host_variables

CLUSTERS = {
    "staging": {"warmpool_kubeconfig": "{{ inventory_hostname }}.conf"},
    "production": {"warmpool_context": "live", "warmpool_cluster_uid": "u"},
    "bare": {},
}
MACHINES = {"one": {"warmpool_cluster": "staging"}, "lost": {}, "typo": {"warmpool_cluster": "stagin"}}


def of(host, shared=None, **where):
    return host_variables(shared, host=host, groups={"warmpool_clusters": CLUSTERS, "machines": MACHINES}, **where)


@pytest.mark.parametrize(
    ("host", "task", "expected"),
    [
        ("staging", {}, {"kubeconfig": "staging.conf"}),
        ("one", {}, {"kubeconfig": "staging.conf"}),
        ("production", {}, {"context": "live", "cluster_uid": "u"}),
        ("production", {"host": "https://other.example.com"}, {"cluster_uid": "u"}),
        ("bare", {}, {}),
    ],
)
def test_the_connection_is_the_clusters_own(host, task, expected):
    assert access(of(host), task, {}).options == expected


def test_the_jobs_credential_does_not_reach_a_cluster_that_has_its_own(monkeypatch):
    monkeypatch.setenv("K8S_AUTH_API_KEY", "of-another-cluster")
    assert access(of("staging"), {}, {}).environment == {"K8S_AUTH_API_KEY": ""}
    assert access(of("bare"), {}, {}).environment == {}


@pytest.mark.parametrize(
    ("host", "in_play", "words"),
    [
        ("bare", ["bare", "staging"], "its inputs could reach another cluster"),
        ("lost", None, "Set warmpool_cluster for lost"),
        ("typo", None, 'did you mean "staging"'),
    ],
)
def test_an_unclear_cluster_is_refused(host, in_play, words):
    with pytest.raises(Failure, match=words):
        access(of(host, in_play=in_play), {}, {})


def test_clusters_never_write_the_same_file():
    shared = {"report_html": "out/fleet.html"}
    assert path_for_cluster(of("staging", shared), "report_html", "out/fleet.html") == "out/fleet-staging.html"
    assert path_for_cluster(of("staging", extra=shared), "report_html", "out/fleet.html") == "out/fleet.html"
    own = {"report_html": "{{ inventory_hostname }}.html"}
    assert path_for_cluster(of("staging", own), "report_html", "staging.html") == "staging.html"
    assert path_for_cluster(host_variables(shared), "report_html", "out/fleet.html") == "out/fleet.html"
