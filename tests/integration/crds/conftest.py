from functools import partial

import pytest
from ansible_collections.warmpool.k8s.tests.lab.crds import CRD


@pytest.fixture(scope="module")
def bare_server(make_module_lab):
    return make_module_lab(standins=(), controller_manager=False, scheduler=False)


@pytest.fixture
def server(bare_server):
    """An API server with no CRDs and no controllers."""
    yield bare_server
    bare_server.remove_crds(*(crd["metadata"]["name"] for crd in bare_server.api.list(*CRD)))


@pytest.fixture
def play_crd(server, play):
    """Runs crd tasks, each given as its options, and returns what they gave. A failed one does not stop the rest."""

    def task(options):
        keywords = {key: options[key] for key in ("check_mode", "async", "poll") if key in options}
        arguments = {key: value for key, value in options.items() if key not in keywords}
        return {"warmpool.k8s.crd": arguments, "ignore_errors": True, **keywords}

    run = partial(play, environment=server.environment())
    return lambda *tasks, flags=(), **options: run([task(options) for options in tasks], "--diff", *flags, **options)
