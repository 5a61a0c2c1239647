"""What the stand-ins make, beside what the real controllers made of the same input."""

import json

import pytest
from ansible_collections.warmpool.k8s.tests.lab.standins import workers
from ansible_collections.warmpool.k8s.tests.lab.standins.fluid import status
from ansible_collections.warmpool.k8s.tests.lab.standins.fluid.engines import ENGINES
from ansible_collections.warmpool.k8s.tests.lab.standins.fluid.rewriting import rewrite


def recorded(recordings, trace, kind):
    lines = (recordings / "traces" / f"{trace}.jsonl").read_text().splitlines()
    return [obj for line in lines if (obj := json.loads(line).get("object")) and obj["kind"].endswith(kind)]


def essence(deployment):
    """All that decides whether and where a worker runs."""
    spec = deployment["spec"]
    pod = spec["template"]["spec"]
    (container,) = pod["containers"]
    return [
        *(deployment["metadata"][key] for key in ("name", "ownerReferences")),
        *(spec[key] for key in ("replicas", "selector")),
        *(
            pod.get(key)
            for key in ("nodeSelector", "tolerations", "priorityClassName", "terminationGracePeriodSeconds")
        ),
        *(container.get(key) or None for key in ("name", "image", "resources", "securityContext")),
        [volume for volume in pod["volumes"] if "hostPath" in volume],
    ]


@pytest.mark.parametrize(
    "trace",
    [
        "early/create",
        "baseline/create",
        "baseline/microvm-no-node",
        "baseline/gpu-no-node",
        "baseline/missing-priority-class",
    ],
)
def test_a_pools_deployment(recordings, trace):
    pool, real = (recorded(recordings, f"substrate/{trace}", kind)[-1] for kind in ("WorkerPool", "Deployment"))
    generation = workers.Generation[trace.partition("/")[0].upper()]

    assert essence(workers.deployment(pool, generation)) == essence(real)


@pytest.mark.parametrize("trace", ["juicefs-spec-rewritten", "vineyard-create", "thin-create", "main-cache-create"])
def test_a_runtimes_rewritten_spec(recordings, trace):
    first, *_, last = recorded(recordings, f"fluid/{trace}", "Runtime")
    # The server fills these in from the schema; the stand-in leaves out Vineyard's empty endpoint.
    ignored = {"management": None, "master": None, "client": None}

    assert first["spec"] | ignored != last["spec"] | ignored
    assert rewrite(first, ENGINES[first["kind"]]) | ignored == last["spec"] | ignored


@pytest.mark.parametrize("trace", ["juicefs-create-partial", "vineyard-create", "thin-fuse-pod-unready"])
def test_a_runtimes_phases_and_counters(recordings, trace):
    runtime = recorded(recordings, f"fluid/{trace}", "Runtime")[-1]
    workloads = {
        obj["metadata"]["name"].rpartition("-")[2]: obj for obj in recorded(recordings, f"fluid/{trace}", "Set")
    }

    def numbers(fields):
        return {key: value for key, value in fields.items() if "Number" in key or key.endswith("Phase")}

    assert numbers(status.of_runtime(runtime, ENGINES[runtime["kind"]], workloads, True)) == numbers(runtime["status"])
