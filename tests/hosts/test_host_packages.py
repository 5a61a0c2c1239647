"""host_packages with real apt, and signed repositories of stand-in packages."""

import json

import pytest
from ansible_collections.warmpool.k8s.tests.hosts import playing
from ansible_collections.warmpool.k8s.tests.hosts.gpu.equip import MIRROR, equip, install_by_hand
from ansible_collections.warmpool.k8s.tests.hosts.gpu.packages import CURRENT, OLD
from ansible_collections.warmpool.k8s.tests.hosts.gpu.repositories import CUDA_ARCHITECTURE

URL = f"file:{MIRROR}/cuda/debian13/{CUDA_ARCHITECTURE}"


@pytest.fixture
def repository(host):
    fingerprint = equip(host)["gpu_host_driver_key_fingerprint"]
    return {"name": "cuda", "url": URL, "key": f"{MIRROR}/key.asc", "fingerprints": [fingerprint]}


def run(host, *calls):
    """The results of host_packages for each list of sets. None stands for state: absent."""
    options = [{"sets": sets} if sets is not None else {"state": "absent"} for sets in calls]
    module = {"owner": "test", "manager": "apt", "sets": "{{ item.sets | default([]) }}"}
    module["state"] = "{{ item.state | default('present') }}"
    saved = host.folder / "results.json"
    steps = [
        {"warmpool.k8s.host_packages": module, "loop": options, "register": "done", "ignore_errors": True},
        {"copy": {"content": "{{ done.results | to_json }}", "dest": str(saved)}, "delegate_to": "localhost"},
    ]
    playing.tasks(host, steps)
    return json.loads(saved.read_text())


def driver(version, repository):
    pin = {"names": [f"nvidia-driver-pinning-{version}"], "optional": True}
    packages = [{"names": ["nvidia-open"], "version": version}]
    return [
        {"name": "pin", "packages": [pin], "repository": repository},
        {"name": "driver", "packages": packages, "hold": True, "repository": repository},
    ]


def installed(host):
    listing = host.run("dpkg-query --show --showformat '${Package} ${Version}\n' '*nvidia*' '*dkms'", check=False)
    return dict(row for row in map(str.split, listing.splitlines()) if len(row) == 2)


def test_bad_key_or_version_changes_nothing(host, repository):
    bare = playing.footprint(host)
    wrong_key, no_key, no_branch, no_version = run(
        host,
        driver("590", {**repository, "fingerprints": ["0" * 40]}),
        driver("590", {**repository, "key": "/etc/hostname"}),
        driver("580", repository),
        driver("590.10.01", repository),
    )
    assert f"has the fingerprint {repository['fingerprints'][0]}, not 0000" in wrong_key["msg"]
    assert "is no armoured OpenPGP key" in no_key["msg"]
    assert "offers nvidia-open at version 580 (the branches on offer are 590, 595)" in no_branch["msg"]
    assert f"offers nvidia-open at version 590.10.01 (only {OLD}, {CURRENT})" in no_version["msg"]
    assert playing.footprint(host) == bare
    assert installed(host) == {}


def test_branch_changes_and_removal_spares_what_others_need(host, repository):
    first, bad, again, switch = run(host, *(driver(branch, repository) for branch in ("590", "600", "590", "595")))
    assert (first["changed"], bad["failed"], again["changed"], switch["failed"]) == (True, True, False, False)
    assert {name for name, version in installed(host).items() if not version.startswith("595")} == {"dkms"}
    assert "nvidia-kernel-open-dkms" in host.run("apt-mark showhold")

    install_by_hand(host, "other-dkms")
    removal, again = run(host, None, None)
    assert (removal["changed"], again["changed"]) == (True, False)
    assert set(installed(host)) == {"dkms", "other-dkms"}
    assert host.run("apt-mark showhold; find /etc/apt /var/lib/warmpool -name '*warmpool*'", check=False) == ""


def test_an_exact_version_is_installed_with_its_pin_or_without_one(host, repository):
    _, again = run(host, *[driver(OLD, repository)] * 2)
    assert not again["changed"]
    assert set(installed(host).values()) == {f"{OLD}-1", "3.2-1"}

    _, branch = run(host, driver(CURRENT, repository), driver("590", repository))
    assert branch["sets"]["pin"] == ["nvidia-driver-pinning-590"]

    back, _ = run(host, driver(CURRENT, repository), driver(OLD, repository))
    assert back["sets"]["pin"] == [f"nvidia-driver-pinning-{CURRENT}"]
    assert set(installed(host).values()) == {f"{OLD}-1", "3.2-1"}


def test_repository_and_hold_of_someone_else_stay_theirs(host, repository):
    host.write("/etc/apt/sources.list.d/cuda.list", f"deb [signed-by={MIRROR}/key.asc] {URL}/ /\n")
    install_by_hand(host, f"nvidia-imex_{OLD}")
    host.run("apt-mark hold nvidia-imex")
    imex = {"name": "imex", "packages": [{"names": ["nvidia-imex"], "version": CURRENT}], "hold": True}
    change, _ = run(host, [{**imex, "repository": repository}], None)
    assert change["actions"] == [f"install nvidia-imex {CURRENT}-1"]
    assert (installed(host), host.run("apt-mark showhold")) == ({"nvidia-imex": f"{CURRENT}-1"}, "nvidia-imex")
