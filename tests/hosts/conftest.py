import os
import re
from contextlib import ExitStack

import pytest
from ansible_collections.warmpool.k8s.tests.hosts.nspawn import NspawnHost


def pytest_configure(config):
    config.addinivalue_line("markers", "vm: needs the emulated machine; run by `make test-vm`")


@pytest.fixture
def new_host(request):
    """Boots fresh container hosts, which are destroyed after the test. Takes the options of NspawnHost.start."""
    with ExitStack() as hosts:
        names = []

        def start(**options):
            subject = re.sub("[^a-z0-9]+", "-", request.node.module.__name__.rpartition(".")[2])[:24]
            names.append(f"{subject}-{os.getpid()}-{len(names)}")
            return hosts.enter_context(NspawnHost(names[-1]).start(**options))

        yield start


@pytest.fixture
def host(new_host):
    return new_host()
