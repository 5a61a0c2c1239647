import json

from ansible_collections.warmpool.k8s.tests.lab.users import rule
from ansible_collections.warmpool.k8s.tests.support.validating import ASSET, IMAGE


def test_a_config_is_listed_with_its_pools_and_without_credentials(run, fails, lab, namespace):
    assets = {"amd64": {"gvisor": {**ASSET, "url": "https://me:hunter2@example.com/gvisor?sig=hunter2"}}}
    pools = [{"name": name, "replicas": 0, "image": IMAGE} for name in ("user", "other")]
    pools[0]["sandbox_config"] = namespace
    configs = [{"name": namespace, "assets": assets, "labels": {"team": namespace}}]
    run("apply", namespace=namespace, sandbox_configs=configs, pools=pools)
    try:
        result = run("sandbox_config_info", label_selector=f"team={namespace}")
        confined = lab.create_user(cluster_rules=[rule("ate.dev", "sandboxconfigs", "get list")])
        (partial,) = run("sandbox_config_info", name=namespace, kubeconfig=confined.kubeconfig)["resources"]
    finally:
        run("sandbox_config", name=namespace, state="absent")
    (row,) = result["resources"]
    assert (row["name"], row["namespace"], row["readiness"]["state"]) == (namespace, None, "ready")
    assert (row["sandbox_class"], row["default"], row["default_version"]) == ("gvisor", False, None)
    assert (row["pools"], partial["pools"]) == ([f"{namespace}/user"], None)
    assert "hunter2" not in json.dumps(result)
    assert run("sandbox_config_info", name=namespace)["resources"] == []
    assert "namespace: unknown option" in fails("sandbox_config_info", namespace=namespace)["msg"]
