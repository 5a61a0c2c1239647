"""The same work at one size and at ten times that."""

from ..lab.lab import Lab
from ..lab.nodes import node
from ..support.lab_fixtures import bundled_crds
from .harness import IMAGE, Bench, pools, table

REPEATS = 3
WORKERS_PER_POOL = 20


def main(folder):
    small, large = (dict([*_objects(folder, count), *_pods(folder, 2 * count)]) for count in (500, 5000))
    rows = [
        (work, f"{small[work][0]:.2f} s", f"{seconds:.2f} s", f"{seconds / small[work][0]:.1f}", f"{peak:.0f} MB")
        for work, (seconds, peak) in large.items()
    ]
    table(("Work", "N = 500", "N = 5,000", "Growth", "Worker's peak at 5,000"), *rows)


def _objects(folder, count):
    with Lab(crds=bundled_crds("substrate"), standins=(), controller_manager=False, scheduler=False) as lab:
        bench, namespace = Bench(lab, folder), lab.create_namespace()
        options = {"src": bench.file("pools", pools(namespace, count))}
        yield from _first_and_again(bench, "warmpool.k8s.apply", options, "Create N pools", "N pools, unchanged")

        options = {"name": "pool-0", "namespace": namespace, "replicas": 2, "image": IMAGE}
        run = bench.play(*[("it", "warmpool.k8s.workerpool", options)] * 11)
        yield "One unchanged pool among N", (run.seconds("it", False), run.peak_mb)

        names = [f"node-{number}" for number in range(count)]
        lab.add_nodes([node(name, realistic=True) for name in names])
        options = {"nodes": [{"name": name, "labels": {"example.com/tier": "a"}} for name in names]}
        yield from _first_and_again(bench, "warmpool.k8s.node", options, "Label N nodes", "N nodes, unchanged")


def _first_and_again(bench, module, options, first, again):
    run = bench.play((first, module, options))
    yield first, (run.seconds(first, True), run.peak_mb)
    run = bench.play(*[(again, module, options)] * REPEATS)
    yield again, (run.seconds(again, False), run.peak_mb)


def _pods(folder, count):
    nodes = [node(f"node-{number}", allocatable={"pods": count, "memory": "9Ti"}) for number in range(4)]
    with Lab(crds=bundled_crds("substrate"), nodes=nodes, standins=("kubelet", "substrate")) as lab:
        bench, namespace = Bench(lab, folder), lab.create_namespace()
        source = bench.file("pools", pools(namespace, count // WORKERS_PER_POOL, replicas=WORKERS_PER_POOL))
        options = {"resources": [{"kind": "WorkerPool"}], "namespace": namespace, "wait_timeout": 1800}
        run = bench.play(("create", "warmpool.k8s.apply", {"src": source}), ("wait", "warmpool.k8s.wait", options))
        yield "Follow 2N pods as they start (CPU time)", (run.cpu_seconds, run.peak_mb)
        run = bench.play(*[("wait", "warmpool.k8s.wait", options)] * REPEATS)
        yield "Prove 2N ready pods", (run.seconds("wait"), run.peak_mb)
