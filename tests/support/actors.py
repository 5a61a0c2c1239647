"""Fixtures and helpers for tests with the lab's actor API."""

import pytest
from ansible_collections.warmpool.k8s.tests.lab.actors.server import LabActorApi

IMAGE = "registry.example.com/ateom:v1"


def only(generation):
    """Runs a test with one generation of the API in place of both."""
    return pytest.mark.parametrize("actor_api", [generation], indirect=True)


@pytest.fixture(params=["baseline", "v1"])
def actor_api(request, lab):
    with LabActorApi(lab, request.param) as api:
        yield api


@pytest.fixture
def make_pool(run, namespace, actor_api):
    """Creates a ready pool, and returns its workers as the actor API knows them."""

    def make_pool(replicas, name="agents", **options):
        run("workerpool", name=name, namespace=namespace, replicas=replicas, image=IMAGE, wait=True, **options)
        return list(actor_api.workers(namespace, name, replicas).values())

    return make_pool
