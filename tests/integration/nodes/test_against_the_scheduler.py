"""Fills random fleets with workers, and compares where the real scheduler puts them with what capacity_info said."""

import os
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible_collections.warmpool.k8s.tests.support.random_fleets import NAMESPACES, SETTING, random_fleet
from ansible_collections.warmpool.k8s.tests.support.running import Runner

FLEETS = int(os.environ.get("WARMPOOL_TEST_FLEETS", "200"))
POOL_LABEL = "ate.dev/worker-pool"


def each(work, items):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, items))


def settle(lab, pod, fate):
    lab.api.create(pod)
    address = "v1", "Pod", pod["metadata"]["name"], pod["metadata"]["namespace"]
    if fate == "finished":
        lab.api.patch(*address, {"status": {"phase": "Succeeded"}}, subresource="status")
    elif fate == "terminating":
        lab.api.delete(*address)  # With no kubelet, it stays.


def verdicts(lab):
    """For each pool, its workers by node and the scheduler's words on the surplus one; None until all are judged."""
    placed, refusals = {}, {}
    for pod in lab.api.list("v1", "Pod", labels=POOL_LABEL):
        pool = pod["metadata"]["labels"][POOL_LABEL]
        if node := pod["spec"].get("nodeName"):
            placed.setdefault(pool, Counter())[node] += 1
        elif conditions := pod["status"].get("conditions"):
            refusals[pool] = conditions[0]["message"].partition("preemption:")[0]
        else:
            return None
    return placed, refusals


def shortages_of_scheduler(message):
    found = re.findall(r"(\d+) (?:Insufficient|Too many) (\S+?)[,.]?(?: |$)", message)
    return Counter({resource: int(count) for count, resource in found})


def shortages_of(row):
    found = Counter(resource for node in row["nodes"] for resource in node["limited_by"])
    for entry in row["excluded"]:
        if entry["reason"].startswith("Insufficient"):
            found[re.search(r" of (\S+)", entry["message"])[1]] += entry["count"]
    return found


@pytest.mark.slow
def test_agreement(make_lab):
    lab = make_lab(standins=(), controller_manager=False)
    fleets = [random_fleet(seed) for seed in range(FLEETS)]
    each(lab.create_namespace, NAMESPACES)
    each(lab.api.create, SETTING)
    lab.add_nodes([node for fleet in fleets for node in fleet.nodes])
    each(lambda tenant: settle(lab, *tenant), [tenant for fleet in fleets for tenant in fleet.tenants])

    rows = Runner(lab.kubeconfig)("capacity_info", definitions=[fleet.pool for fleet in fleets])["pools"]
    # One worker too many: the scheduler places it if we have counted too few.
    each(lab.api.create, [fleet.worker(n) for fleet, row in zip(fleets, rows) for n in range(row["capacity"] + 1)])
    placed, refusals = lab.eventually(lambda: verdicts(lab), "the scheduler to judge every worker", timeout=600)

    ours = {row["name"]: ({node["name"]: node["workers"] for node in row["nodes"]}, shortages_of(row)) for row in rows}
    theirs = {name: (placed.get(name, {}), shortages_of_scheduler(refusals.get(name, ""))) for name in ours}
    agreed = sum(ours[name] == theirs[name] for name in ours)
    nodes, workers = sum(len(fleet.nodes) for fleet in fleets), sum(row["capacity"] for row in rows)
    print(f"{agreed} of {FLEETS} fleets agree: {nodes} nodes, {workers} workers, {FLEETS - len(placed)} with no room")
    assert ours == theirs
    assert len({entry["reason"] for row in rows for entry in row["excluded"]}) == 10, "every reason must occur"
