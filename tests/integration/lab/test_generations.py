"""The Substrate stand-in follows the shape of whichever CRD is installed."""

import pytest
from ansible_collections.warmpool.k8s.tests.lab.api import eventually, identity
from ansible_collections.warmpool.k8s.tests.lab.nodes import fleet
from ansible_collections.warmpool.k8s.tests.support.lab_fixtures import bundled_crds

IMAGE = "example.com/worker:v1"


@pytest.fixture(scope="module")
def own_lab(make_module_lab):
    return make_module_lab(nodes=fleet(labelled=True))


def create_pool(lab, api_version, spec):
    metadata = {"name": "pool", "namespace": lab.create_namespace()}
    return lab.api.create({"apiVersion": api_version, "kind": "WorkerPool", "metadata": metadata, "spec": spec})


@pytest.mark.parametrize(
    ("release", "spec", "deployment"),
    [
        ("2026-06-early", {"ateomImage": IMAGE, "sandboxClass": "microvm"}, "pool-deployment"),
        ("2026-09-worker-image-fork", {"workerImage": IMAGE, "sandboxClass": "microvm"}, "pool"),
    ],
)
def test_upstream_generations(own_lab, reference, release, spec, deployment):
    own_lab.replace_crds(reference / "upstream/substrate" / release)
    namespace = create_pool(own_lab, "ate.dev/v1alpha1", {"replicas": 1, **spec})["metadata"]["namespace"]

    eventually(lambda: own_lab.api.get("apps/v1", "Deployment", deployment, namespace)["status"]["readyReplicas"])

    assert [pod["spec"]["nodeName"] for pod in own_lab.api.list("v1", "Pod", namespace)] == ["kvm-1"]


def test_v1_waits_for_its_config_and_protects_it(own_lab):
    api = own_lab.api
    own_lab.replace_crds(*bundled_crds("substrate", substrate_set="v1"))
    classes = [{"name": "gvisor", "configRef": {"name": "standard"}}]
    pool = create_pool(own_lab, "ate.dev/v1", {"replicas": 1, "workerImage": IMAGE, "sandboxClasses": classes})

    def reason():
        return api.get(*identity(pool))["status"]["sandboxClasses"][0]["conditions"][0]["reason"]

    assert eventually(reason) == "SandboxConfigNotFound"
    assert not api.list("apps/v1", "Deployment", pool["metadata"]["namespace"])

    assets = {"amd64": {"gvisor": {"url": "https://example.com/gvisor.tar.bz2", "sha256": "0" * 64}}}
    spec = {"sandboxClass": "gvisor", "defaultVersion": "one", "versions": [{"name": "one", "assets": assets}]}
    config = api.create(
        {"apiVersion": "ate.dev/v1", "kind": "SandboxConfig", "metadata": {"name": "standard"}, "spec": spec}
    )
    eventually(lambda: api.get(*identity(pool))["status"]["readyReplicas"])

    api.delete(*identity(config))
    eventually(lambda: reason() == "SandboxConfigDeleting")
    api.delete(*identity(pool))
    eventually(lambda: not api.find(*identity(config)))
