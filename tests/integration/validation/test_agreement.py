"""Offline validation refuses a pool exactly when a real API server refuses it, or would refuse its workers."""

import os
from collections import Counter

import pytest
from ansible_collections.warmpool.k8s.tests.lab.errors import ApiError
from ansible_collections.warmpool.k8s.tests.support.lab_fixtures import bundled_crds
from ansible_collections.warmpool.k8s.tests.support.random_pools import Pools, worker_pod
from ansible_collections.warmpool.k8s.tests.support.validating import pool, said, v1_pool, validated

COUNT = int(os.environ.get("WARMPOOL_AGREEMENT_COUNT", "600"))
SEED = int(os.environ.get("WARMPOOL_AGREEMENT_SEED", "1"))
DRY_RUN = {"dryRun": "All", "fieldValidation": "Strict"}


def verdict(api, manifest):
    stage = "refused"
    try:
        stored = api.request(
            "POST", f"/apis/{manifest['apiVersion']}/namespaces/default/workerpools", manifest, **DRY_RUN
        )
        stage = "pods_refused"
        api.request("POST", "/api/v1/namespaces/default/pods", worker_pod(stored), **DRY_RUN)
    except ApiError as error:
        if error.status not in (400, 403, 422):
            raise
        return stage, error.message
    return "valid", ""


@pytest.mark.parametrize(("crd_set", "version"), [("baseline", "v1alpha1"), ("v1", "v1")])
@pytest.mark.slow
def test_generated_pools(make_lab, crd_set, version):
    crds = bundled_crds("substrate", substrate_set=crd_set)
    lab = make_lab(crds=crds, standins=(), controller_manager=False, scheduler=False)
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default", "namespace": "default"}}
    lab.eventually(lambda: lab.api.apply(account), "the namespace default")
    lab.api.create(
        {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "x"}, "value": 1}
    )
    prioritised = {"v1alpha1": pool, "v1": v1_pool}[version](template={"priorityClassName": "x"})
    lab.eventually(lambda: verdict(lab.api, prioritised)[0] == "valid", "the admission plugins' caches")

    pools, verdicts, disagreements = Pools(SEED, version), Counter(), []
    for _ in range(COUNT):
        generated = pools.make("default")
        theirs, reason = verdict(lab.api, generated)
        ours = said(validated(generated), "error")
        verdicts[theirs] += 1
        if bool(ours) == (theirs == "valid"):
            disagreements.append(f"{theirs}: {reason or ours}\n  {generated}")

    print(f"{version}: {dict(verdicts)}, {len(disagreements)} disagreements")
    assert not disagreements, "\n".join(disagreements[:10])
    assert min(verdicts[name] for name in ("valid", "refused", "pods_refused")) > COUNT / 20
