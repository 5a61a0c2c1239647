from pathlib import Path

import pytest
import yaml
from ansible_collections.warmpool.k8s.plugins.filter.host_plan import host_plan
from ansible_collections.warmpool.k8s.plugins.module_utils.host.toml_reader import parse

ROLES = Path(__file__).parents[3] / "roles"
SUM, OTHER_SUM = "sha256:" + "a" * 64, "sha256:" + "b" * 64
FACTS = {
    "cpu": {"architecture": "x86_64"},
    "kvm": {"module": "kvm_intel", "mshv": False},
    "containerd": {"problems": [], "systemd_cgroup": False, "managed": {}},
    "gpu": {"state": "absent", "driver_version": None, "devices": [], "problems": []},
}
ARM = {"cpu": {"architecture": "aarch64"}, "kvm": {"module": None}}


def plan(kind, facts=None, **settings):
    """The plan for the role's own defaults, with these changes."""
    defaults = yaml.safe_load((ROLES / f"{kind}_host/defaults/main.yml").read_text())
    named = {name.removeprefix(f"{kind}_host_"): value for name, value in defaults.items()}
    known = {part: {**values, **(facts or {}).get(part, {})} for part, values in FACTS.items()}
    return host_plan({**named, "state": "present", "dense": False, "check_mode": False, **settings}, kind, known)


def sources(result):
    assert result["problems"] == []
    return [source["src"] for source in result["release"]["sources"]]


@pytest.mark.parametrize("kind", ["gvisor", "microvm"])
def test_by_default_no_runtime_is_installed(kind):
    result = plan(kind)

    assert (result["problems"], result["release"], result["handlers"]) == ([], None, [])


@pytest.mark.parametrize(
    ("settings", "facts", "files"),
    [
        ({"version": 20260721}, {}, ["20260721/x86_64/gvisor.tar.bz2"]),
        ({"version": "release-20260817.0"}, ARM, ["20260817.0/aarch64/gvisor.tar.bz2"]),
        ({"version": "20260714"}, {}, ["20260714/x86_64/runsc", "20260714/x86_64/containerd-shim-runsc-v1"]),
    ],
)
def test_gvisor_downloads(settings, facts, files):
    upstream = "https://storage.googleapis.com/gvisor/releases/release"

    assert sources(plan("gvisor", facts, runsc=True, **settings)) == [f"{upstream}/{file}" for file in files]


@pytest.mark.parametrize(
    ("settings", "facts", "files"),
    [
        ({}, {}, ["4.1.0/kata-static-4.1.0-amd64.tar.zst"]),
        ({"kata_version": "3.20.0"}, ARM, ["3.20.0/kata-static-3.20.0-arm64.tar.xz"]),
        ({"kata_version": "4.0.0", "kata_handlers": ["kata-clh"]}, {}, ["4.0.0/kata-static-4.0.0-amd64.tar.zst"]),
        (
            {"kata_handlers": ["kata-clh"], "kata_go_checksum": SUM},
            {},
            ["4.1.0/kata-go-static-4.1.0-amd64.tar.zst", "4.1.0/kata-static-4.1.0-amd64.tar.zst"],
        ),
    ],
)
def test_kata_downloads(settings, facts, files):
    upstream = "https://github.com/kata-containers/kata-containers/releases/download"
    result = plan("microvm", facts, kata=True, kata_checksum=SUM, **settings)

    assert sources(result) == [f"{upstream}/{file}" for file in files]


def test_a_checksum_is_chosen_by_architecture():
    result = plan("gvisor", ARM, runsc=True, checksum={"x86_64": SUM, "aarch64": OTHER_SUM})

    assert result["release"]["sources"][0]["checksum"] == OTHER_SUM


@pytest.mark.parametrize(
    ("kind", "settings", "facts", "problem"),
    [
        ("gvisor", {"version": "latest"}, {}, "must name one release"),
        ("gvisor", {"checksum": {"x86_64": SUM}}, ARM, "has no entry for aarch64"),
        ("gvisor", {"checksum": "abc"}, {}, "gvisor_host_checksum is no checksum"),
        ("gvisor", {"runsc_config": {"--debug": True}}, {}, "without dashes in front"),
        ("gvisor", {"runsc_config": {"nvproxy": True}}, {}, "Set gvisor_host_nvproxy"),
        ("gvisor", {"nvproxy": True}, {}, "this host has none"),
        ("gvisor", {"nvproxy": True}, {"gpu": {"state": "no_driver"}}, "run gpu_host first"),
        ("gvisor", {"nvproxy": True}, {"gpu": {"state": "ready", "devices": [{"mig": True}]}}, "not support MIG"),
        ("gvisor", {}, {"containerd": {"problems": ["CRI is off."]}}, "CRI is off."),
        ("microvm", {"kata_checksum": ""}, {}, "that of kata-static-4.1.0-amd64.tar.zst"),
        ("microvm", {"kata_version": 4.1}, {}, "must name one release"),
        ("microvm", {"kata_handlers": []}, {}, "is empty"),
        (
            "microvm",
            {"kata_handlers": ["kata-fc"], "kata_archive": "a", "kata_go_checksum": SUM},
            {},
            "kata_go_archive",
        ),
        ("microvm", {"nested": True}, ARM, "kvm-arm.mode=nested"),
        ("microvm", {"device_mode": 0o660}, {}, "in quotes"),
    ],
)
def test_problems(kind, settings, facts, problem):
    (found,) = plan(kind, facts, **{"runsc": True, "kata": True, "kata_checksum": SUM, **settings})["problems"]

    assert problem in found


def test_the_shims_file_holds_strings_only_and_follows_the_cgroup_driver():
    flags = {"debug": True, "num-network-channels": 2, "debug-log": 'a"\n[b]\\'}
    result = plan("gvisor", {"containerd": {"systemd_cgroup": True}}, runsc=True, runsc_config=flags)

    assert parse(result["files"][-1]["content"])[0]["runsc_config"] == {
        **flags,
        "platform": "systrap",
        "systemd-cgroup": "true",
        "debug": "true",
        "num-network-channels": "2",
    }


@pytest.mark.parametrize(("facts", "checked_first"), [({}, False), (ARM, True), ({"kvm": {"mshv": True}}, True)])
def test_kvm_is_required_beforehand_only_where_no_module_can_bring_it(facts, checked_first):
    result = plan("microvm", facts)

    assert ("kvm" in result["checks_before"]) == checked_first
    assert "kvm" in result["checks_after"]


def test_only_our_own_dropped_handlers_lose_their_runtime_class():
    managed = {"kata-clh": "microvm_host", "kata-fc": "someone", "kata-qemu-runtime-rs": "microvm_host"}
    result = plan("microvm", {"containerd": {"managed": managed}}, kata=True, kata_checksum=SUM)

    assert [each["handler"] for each in result["dropped_runtime_classes"]] == ["kata-clh"]
