import secrets

import pytest
from ansible_collections.warmpool.k8s.tests.support.lab_fixtures import bundled_crds


@pytest.fixture(scope="module")
def lab(make_module_lab):
    """A lab of each file's own, since these tests add, label and drain nodes."""
    return make_module_lab(crds=bundled_crds("substrate"), standins=("kubelet", "substrate"))


@pytest.fixture
def new_node(lab):
    """Adds a node with a fresh name, which it returns."""

    def new_node(**options):
        return lab.add_node(f"node-{secrets.token_hex(4)}", **options)["metadata"]["name"]

    return new_node


@pytest.fixture
def labels(lab):
    """A node's labels, without those that every node has."""

    def labels(name):
        found = lab.api.get("v1", "Node", name)["metadata"]["labels"]
        return {key: value for key, value in found.items() if not key.startswith("kubernetes.io/")}

    return labels


@pytest.fixture
def taints(lab):
    def taints(name):
        found = lab.api.get("v1", "Node", name)["spec"].get("taints", [])
        return sorted(f"{taint['key']}={taint.get('value', '')}:{taint['effect']}" for taint in found)

    return taints


@pytest.fixture
def cordoned(lab):
    return lambda name: lab.api.get("v1", "Node", name)["spec"].get("unschedulable", False)


@pytest.fixture
def fleet(new_node, namespace):
    """Adds a node that only this test's pools select."""
    return lambda labels=None, **options: new_node(labels={"fleet": namespace, **(labels or {})}, **options)


@pytest.fixture
def pool(namespace):
    """The options of a pool on `fleet`."""

    def pool(**options):
        return {"name": "pool", "namespace": namespace, "node_selector": {"fleet": namespace}, **options}

    return pool


@pytest.fixture
def new_pod(lab, namespace):
    """Puts a running pod on a node. With `owner`, a kind, it has a controller that never replaces it."""

    def new_pod(node, name, labels=None, owner="Keeper", **spec):
        metadata = {"name": name, "namespace": namespace, "labels": labels or {}}
        if owner:
            reference = {"apiVersion": "example.com/v1", "kind": owner, "name": name, "uid": name, "controller": True}
            metadata["ownerReferences"] = [reference]
        spec = {"nodeName": node, "containers": [{"name": "c", "image": "i"}], **spec}
        lab.api.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
        lab.eventually(lambda: lab.api.get("v1", "Pod", name, namespace)["status"]["phase"] == "Running", name)

    return new_pod
