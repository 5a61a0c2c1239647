from ansible_collections.warmpool.k8s.tests.support.lifecycle import prove_lifecycle

ASSETS = {"amd64": {"gvisor": {"url": "gs://bucket/gvisor.tar.bz2", "sha256": "a" * 64}}}
ARM = {"arm64": ASSETS["amd64"]}


def test_lifecycle(play, lab, namespace, path):
    created, updated, _ = prove_lifecycle(
        play,
        lab,
        path,
        "sandbox_config",
        create={"name": namespace, "assets": ASSETS, "wait": True},
        update={"name": namespace, "assets": ARM},
        delete={"name": namespace, "state": "absent", "wait": True},
        api_path=f"/apis/ate.dev/v1alpha1/sandboxconfigs/{namespace}",
    )
    assert "@sha256:" in created["spec"]["pauseImage"]
    assert updated["spec"] == {**created["spec"], "assets": ARM}


def test_options_of_v1_are_refused_by_name(fails):
    result = fails("sandbox_config", name="c", versions=[{"name": "one"}], default_version="one")
    assert {item["path"] for item in result["findings"] if item["severity"] == "error"} == {
        "versions",
        "default_version",
    }


def test_a_second_default_is_warned_of(run):
    configs = [{"name": name, "default": True, "assets": ASSETS} for name in ("one", "two")]
    result = run("apply", sandbox_configs=configs, check=True)
    assert any("gvisor has another default" in warning for warning in result["warnings"])
