import pytest
from ansible_collections.warmpool.k8s.plugins.module_utils.nodes.matching import Machine, match


def node(name, hostname, address):
    addresses = [{"type": "Hostname", "address": hostname}, {"type": "InternalIP", "address": address}]
    return {"metadata": {"name": name}, "status": {"addresses": addresses}}


NODES = [node("one", "web", "10.0.0.1"), node("two", "twin", "10.0.0.2"), node("three", "twin", "10.0.0.3")]


@pytest.mark.parametrize(
    ("machines", "matched", "reasons"),
    [
        ([Machine("one")], {"one": "one"}, []),
        ([Machine("web")], {}, ["NotFound"]),
        ([Machine("WEB", ("WEB",))], {"WEB": "one"}, []),
        ([Machine("x", ("10.0.0.2",))], {"x": "two"}, []),
        ([Machine("two", ("twin", "10.0.0.3"))], {"two": "two"}, []),
        ([Machine("one", ("two",))], {}, ["Ambiguous"]),
        ([Machine("x", ("twin",), optional=True)], {}, ["Ambiguous"]),
        ([Machine("x", ("10.0.0.1", "10.0.0.2"))], {}, ["Ambiguous"]),
        ([Machine("one"), Machine("x", ("web",))], {}, ["Ambiguous"]),
        ([Machine("one"), Machine("x", ("web",), optional=True, idle=True)], {"one": "one"}, []),
        ([Machine("x", ("y",), optional=True)], {}, []),
    ],
)
def test_match(machines, matched, reasons):
    found = match(machines, NODES)
    assert {given: item["metadata"]["name"] for given, item in found.nodes.items()} == matched
    assert [finding.reason for finding in found.findings] == reasons
