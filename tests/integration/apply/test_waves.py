import pytest
from ansible_collections.warmpool.k8s.tests.lab import proxy as faults
from ansible_collections.warmpool.k8s.tests.support.applying import VERSION, entry, image, pool
from ansible_collections.warmpool.k8s.tests.support.connecting import Background


def fleet(tag, names="abc"):
    return [entry(name, image=image(tag)) for name in names]


def names(refs):
    return "".join(ref["name"] for ref in refs)


@pytest.fixture
def background(lab, namespace):
    return lambda **options: Background("apply", namespace=namespace, kubeconfig=str(lab.kubeconfig), **options)


def test_each_wave_is_proven_before_the_next(apply, background, images, lab, namespace):
    apply(pools=fleet("v1"), wait=True)
    wanted = {"pools": [*fleet("v2"), entry("new", image=image("v2"))], "waves": [1, "67%"]}
    assert [names(wave) for wave in apply(**wanted, check=True)["waves"]] == ["a", "bc"]

    lab.fault(namespace, "creating", "a-*")
    task = background(**wanted)
    task.until(lambda: images()["a"] == "v2")
    assert images() == {"a": "v2", "b": "v1", "c": "v1", "new": "v2"}
    lab.heal(namespace)
    assert not task.result().get("failed")
    assert set(images().values()) == {"v2"}
    assert any(line.startswith("Wave 2 of 2") for line in task.progress)
    assert not any(item["metadata"].get("annotations") for item in lab.api.list(VERSION, "WorkerPool", namespace))


@pytest.mark.parametrize("as_manifests", [False, True])
def test_a_bad_image_reaches_one_wave_and_is_taken_back(apply, refused, images, as_manifests):
    def inputs(tag):
        manifests = [pool(name, replicas=1, ateomImage=image(tag)) for name in "abc"]
        return {"definitions": manifests} if as_manifests else {"pools": fleet(tag)}

    apply(**inputs("v1"), wait=True)
    result = refused(**inputs("missing"), waves=[1], on_failure="rollback")
    assert (result["failure"]["reason"], names(result["rolled_back"])) == ("Stalled", "a")
    for phrase in ("Wave 1 of 3 failed", image("missing"), "the earlier state is ready"):
        assert phrase in result["msg"]
    assert set(images().values()) == {"v1"}
    assert not apply(**inputs("v1"))["changed"]


def test_a_rollback_takes_back_earlier_waves_too(apply, refused, images):
    apply(pools=fleet("v1"), wait=True)
    result = refused(pools=[*fleet("v2", "a"), *fleet("missing", "bc")], waves=[1], on_failure="rollback")
    assert (names(result["rolled_back"]), set(images().values())) == ("ab", {"v1"})


def test_a_wave_that_breaks_during_its_soak_stops_the_rest(apply, background, images, lab, namespace):
    apply(pools=fleet("v1", "ab"), wait=True)
    task = background(pools=fleet("v2", "ab"), waves=[1], soak=100)
    task.until(lambda: any("must now stay ready" in line for line in task.progress))
    lab.fault(namespace, "crash-loop", "a-*")
    assert "Wave 1 of 2 failed" in task.result()["msg"]
    assert images() == {"a": "v2", "b": "v1"}


def test_a_rollback_leaves_a_later_change_to_its_writer(apply, background, edit, pools, lab, namespace):
    apply(pools=[entry()], wait=True)
    lab.fault(namespace, "creating")  # The bad image does not show until the rival has written.
    task = background(pools=[entry(replicas=2, image=image("missing"))], on_failure="rollback", fail_fast=True)
    task.until(lambda: pools()["p"]["replicas"] == 2)
    edit("p", spec={"replicas": 3})
    lab.heal(namespace)
    result = task.result()
    assert result["failed"]
    assert 'spec.replicas: it is not rolled back, since "rival" has changed it' in result["msg"]
    assert (pools()["p"]["replicas"], pools()["p"]["ateomImage"]) == (3, image("v1"))


def test_a_rerun_does_not_spread_a_change_that_an_earlier_run_left_unproven(apply, refused, images):
    apply(pools=fleet("v1"), wait=True)
    refused(pools=fleet("missing"), waves=[1])
    assert images() == {"a": "missing", "b": "v1", "c": "v1"}
    result = refused(pools=fleet("missing"), waves=[1], on_failure="rollback")
    assert (names(result["rolled_back"]), set(images().values())) == ("a", {"v1"})


def test_a_run_that_is_cut_short_is_completed_by_the_rerun(apply, refused, images, proxy):
    apply(pools=fleet("v1"), wait=True)
    proxy.on("write", faults.refuse(403), "workerpools/b")
    refused(pools=fleet("v2"), waves=[1], kubeconfig=proxy.kubeconfig)
    assert [names(wave) for wave in apply(pools=fleet("v2"), waves=[1])["waves"]] == ["b", "c"]
    assert set(images().values()) == {"v2"}


def test_one_pool_rolls_back_and_stays_red(run, fails, images, namespace):
    run("workerpool", **entry(), namespace=namespace, wait=True)
    result = fails(
        "workerpool", **entry(image=image("missing")), namespace=namespace, on_failure="rollback", fail_fast=True
    )
    assert (names(result["rolled_back"]), images()) == ("p", {"p": "v1"})


@pytest.mark.parametrize("bad", [{"waves": [0]}, {"waves": ["150%"]}, {"waves": ["some"]}, {"soak": -1}])
def test_senseless_sizes_are_refused(refused, pools, bad):
    assert (refused(pool(), **bad)["failure"]["reason"], pools()) == ("Invalid", {})
