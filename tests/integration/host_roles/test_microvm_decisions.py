"""What microvm_host refuses and asks for, on hosts that the container tests do not cover."""

import pytest
from ansible_collections.warmpool.k8s.tests.integration.host_roles.dry_run import Case, dry_run

SUM = "sha256:" + "a" * 64
UPSTREAM = "https://github.com/kata-containers/kata-containers/releases/download"
CONFIGS = "/opt/kata/share/defaults/kata-containers"
ARM = {"architecture": "aarch64", "warmpool_host.kvm.module": None}
NO_KVM = {"warmpool_host.checks.kvm.passed": False}
KATA = {"kata": True, "kata_checksum": SUM}
MANAGED = {"kata-clh": "microvm_host", "kata-qemu": "someone", "kata-fc": "microvm_host"}
CASES = {
    "module may bring kvm": Case({}, NO_KVM),
    "wrong": Case({"kata": True, "kata_version": 4.1, "kata_handlers": [], "device_mode": 0o660}),
    "unfit": Case(
        {"kata": True, "kata_handlers": ["kata-fc", "kata-dragonball"], "kata_archive": "a", "nested": True},
        ARM | NO_KVM | {"warmpool_host.containerd.image_snapshotters": {}},
    ),
    "xz": Case(
        {**KATA, "kata_version": "3.20.0", "kata_handlers": ["kata-clh"], "kata_configs": {"kata-clh": "/etc/clh"}}, ARM
    ),
    "old name": Case({**KATA, "kata_version": "3.29.0", "kata_handlers": ["kata-clh-runtime-rs", "kata-qemu"]}),
    "two archives": Case(
        {
            **KATA,
            "kata_go_checksum": SUM,
            "kata_handlers": ["kata-clh-runtime-rs", "kata-fc"],
            "remove_runtime_classes": True,
        },
        {
            "warmpool_host.containerd.image_snapshotters": {"kata-fc": "devmapper"},
            "warmpool_host.containerd.managed": MANAGED,
        },
    ),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    return dry_run(tmp_path_factory.mktemp("microvm"), "microvm_host", CASES)


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("wrong", "must name one release"),
        ("wrong", "is empty"),
        ("wrong", "in quotes"),
        ("unfit", "No kvm."),
        ("unfit", "that of kata-static-4.1.0-arm64.tar.zst"),
        ("unfit", "Set microvm_host_kata_go_archive"),
        ("unfit", "kvm-arm.mode=nested"),
        ("unfit", "kata-dragonball, kata-fc on x86_64 only"),
        ("unfit", 'runtime_platforms.kata-fc] with snapshotter = "devmapper"'),
    ],
)
def test_every_problem_is_named_before_any_change(outcomes, case, words):
    assert words in outcomes[case].failure
    assert outcomes[case].writes == []


def test_kvm_is_required_only_after_its_module_is_loaded(outcomes):
    outcome = outcomes["module may bring kvm"]
    assert (outcome.writes, outcome.failure) == (["host_settings"], "microvm_host cannot use this host. No kvm.")


@pytest.mark.parametrize(
    ("case", "files", "config"),
    [
        ("xz", ["3.20.0/kata-static-3.20.0-arm64.tar.xz"], "/etc/clh"),
        (
            "old name",
            ["3.29.0/kata-static-3.29.0-amd64.tar.zst"],
            f"{CONFIGS}/runtime-rs/configuration-cloud-hypervisor.toml",
        ),
        (
            "two archives",
            ["4.1.0/kata-go-static-4.1.0-amd64.tar.zst", "4.1.0/kata-static-4.1.0-amd64.tar.zst"],
            f"{CONFIGS}/runtime-rs/configuration-clh-runtime-rs.toml",
        ),
    ],
)
def test_files_follow_the_release(outcomes, case, files, config):
    (release,) = outcomes[case].calls("host_release")
    assert [source["src"] for source in release["sources"]] == [f"{UPSTREAM}/{file}" for file in files]
    assert config.removeprefix("/opt/kata/") in release["requires"]
    assert outcomes[case].calls("containerd_handlers")[0]["handlers"][0]["options"] == {"ConfigPath": config}


def test_only_our_own_dropped_handlers_lose_their_runtime_class(outcomes):
    (deletion,) = outcomes["two archives"].calls("apply")
    assert (deletion["state"], [each["handler"] for each in deletion["definitions"]]) == ("absent", ["kata-clh"])
