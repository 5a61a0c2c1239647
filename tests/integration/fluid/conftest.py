import pytest
from ansible_collections.warmpool.k8s.tests.support.fluid import Pair


@pytest.fixture
def pair(lab, run, namespace):
    return Pair(lab, run, namespace)
