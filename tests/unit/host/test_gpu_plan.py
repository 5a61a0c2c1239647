"""What gpu_host decides for hosts that the container tests do not cover."""

from pathlib import Path

import pytest
import yaml
from ansible_collections.warmpool.k8s.plugins.module_utils.host.gpu import describe_gpus
from ansible_collections.warmpool.k8s.plugins.plugin_utils.host_plans import gpu_packages
from ansible_collections.warmpool.k8s.plugins.plugin_utils.host_plans.gpu import plan
from ansible_collections.warmpool.k8s.tests.support.nvidia_smi import MISMATCH, gpu, program, report

DEFAULTS = yaml.safe_load((Path(__file__).parents[3] / "roles/gpu_host/defaults/main.yml").read_text())
UBUNTU = {"os_family": "Debian", "distribution": "Ubuntu", "distribution_version": "24.04"}
DEBIAN = {"os_family": "Debian", "distribution": "Debian", "distribution_version": "12.11"}
RHEL_9 = {"os_family": "RedHat", "distribution": "Rocky", "distribution_version": "9.6"}
RHEL_10 = {**RHEL_9, "distribution_version": "10.0"}
CONTAINERD = {"layout": "containerd", "version": "1.7.24", "cdi": False, "handlers": ["runc"], "managed": {}}
IN_CLIQUE = gpu(fabric=("Completed", "Success", "7b1d0c52-0000-4000-8000-000000000001", "7"))
WAITING = gpu(fabric=("In Progress", "N/A", "N/A", "N/A"))


@pytest.fixture
def planned(machine):
    """Plans for a host with a GPU on its bus. `smi` is what its nvidia-smi prints, if it has one."""

    def make(smi=None, *, device="0x2330", files=None, facts=None, containerd=None, **variables):
        bus = {"vendor": "0x10de", "class": "0x030200", "device": device} if device else {}
        files = {**{f"/sys/bus/pci/devices/0000:1a:00.0/{name}": text for name, text in bus.items()}, **(files or {})}
        host = machine({**files, **({"/usr/bin/nvidia-smi": program(smi)} if smi else {})})
        known = {
            "kernel": "6.8.0-45-generic",
            "secure_boot": False,
            "cpu": {"architecture": "x86_64"},
            "containerd": {**CONTAINERD, "default_handler": "runc", "problems": [], **(containerd or {})},
            "gpu": describe_gpus(host),
        }
        defaults = {name.removeprefix("gpu_host_"): value for name, value in DEFAULTS.items()}
        return plan({**defaults, "state": "present", "sets": {}, **UBUNTU, **variables}, {**known, **(facts or {})})

    return make


def names(sets):
    return {each["name"]: [wish["names"][0] for wish in each["packages"]] for each in sets if each["packages"]}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"device": None}, "no NVIDIA GPU"),
        ({}, "Set gpu_host_driver_branch to install one"),
        ({"smi": "Failed to initialize NVML: Unknown Error"}, "Unknown Error"),
        ({"smi": report(gpu()), "driver_branch": 570}, "580.65.06, which this role did not install"),
        ({"files": {"/proc/driver/nvidia/version": "580.65.06"}}, "Reboot if the driver was removed"),
        ({"driver_branch": "580.65.06"}, "a branch's number"),
        ({"toolkit_version": 1.2}, "a whole version"),
        ({"toolkit_dir": "toolkit"}, "absolute path"),
        ({"fabric_manager": "sometimes"}, "auto, true or false"),
        ({"driver_branch": 590, "device": "0x1db4"}, "older than Turing"),
        ({"driver_branch": 580, "device": "0x1db4", "driver_flavour": "open"}, "older than Turing"),
        ({"driver_branch": 580, "facts": {"secure_boot": True}}, "mokutil"),
        ({"driver_branch": 580, **RHEL_10}, "not for rhel10"),
        ({"driver_branch": 580, **RHEL_9, "driver_source": "distribution"}, "no driver of its own"),
        ({"driver_branch": 550, "imex": "compute_domains"}, "570.158.01 or later, not 550"),
        ({"smi": report(IN_CLIQUE, driver="570.148.08")}, "570.158.01 or later"),
        ({"smi": report(IN_CLIQUE), "containerd": {"version": "1.6.20", "cdi": None}}, "need CDI"),
        ({"smi": report(gpu()), "containerd": {"layout": "k3s"}, "default_runtime": True}, "default-runtime: nvidia"),
        ({"smi": report(gpu()), "containerd": {"problems": ["CRI is off."]}}, "CRI is off."),
    ],
)
def test_refusal_names_the_fix(planned, options, words):
    assert words in " ".join(planned(**options)["problems"])


@pytest.mark.parametrize("branch", ["", None, 580])
def test_working_driver_is_adopted(planned, branch):
    tasks = planned(report(gpu()), driver_branch=branch)
    assert (tasks["problems"], tasks["driver_sets"], tasks["faults"]) == ([], [], [])
    assert list(names(tasks["software_sets"])) == ["toolkit"]
    assert not any("nouveau" in file["path"] for file in tasks["files"])


@pytest.mark.parametrize(
    ("options", "expected", "url"),
    [
        ({}, {"pin": ["nvidia-driver-pinning-580"], "driver": ["nvidia-open"]}, "/ubuntu2404/x86_64"),
        ({"device": "0x1db4"}, {"driver": ["cuda-drivers"]}, "/ubuntu2404/x86_64"),
        ({"facts": {"cpu": {"architecture": "aarch64"}}}, {"driver": ["nvidia-open"]}, "/ubuntu2404/sbsa"),
        ({"driver_packages": ["nvidia-dkms-open"], "driver_mirror": ""}, {"driver": ["nvidia-dkms-open"]}, ""),
        (
            {"driver_source": "distribution"},
            {
                "headers": ["linux-headers-6.8.0-45-generic", "linux-headers-generic"],
                "driver": ["nvidia-headless-580-server-open", "nvidia-utils-580-server"],
            },
            "",
        ),
        (
            {**DEBIAN, "facts": {"kernel": "6.12.43+deb13-cloud-amd64"}},
            {"headers": ["linux-headers-6.12.43+deb13-cloud-amd64", "linux-headers-cloud-amd64"]},
            "/debian12/x86_64",
        ),
        ({**RHEL_9}, {"headers": ["kernel-devel", "dkms"], "driver": ["nvidia-open"]}, "/rhel9/x86_64"),
    ],
)
def test_driver_packages(planned, options, expected, url):
    tasks = planned(driver_branch=580, **options)
    assert tasks["problems"] == []
    assert expected.items() <= names(tasks["driver_sets"]).items()
    assert tasks["driver_sets"][-1].get("repository", {"url": ""})["url"].rpartition("/repos")[2] == url


def test_every_pinned_fingerprint_ends_in_its_files_name():
    for file, fingerprint in gpu_packages.CUDA_KEYS.values():
        assert not fingerprint or (len(fingerprint), fingerprint[-8:]) == (40, file[:8].upper())


def test_fabric_manager_has_the_drivers_whole_version(planned):
    """gpu-driver-container 735"""
    manager = planned(report(WAITING))["software_sets"][1]
    assert manager["hold"]
    assert [wish["version"] for wish in manager["packages"]] == ["580.65.06"] * 2
    assert "nvidia-fabricmanager-580" in manager["packages"][0]["names"]


def test_grace_tray_gets_imex_and_no_fabric_manager(planned):
    arm = {"cpu": {"architecture": "aarch64"}}
    assert not planned(report(WAITING), facts=arm)["fabric_manager"]
    tasks = planned(report(IN_CLIQUE), facts=arm)
    assert (list(names(tasks["software_sets"])), tasks["masks_imex"]) == (["toolkit", "imex"], True)
    assert "no IMEX channels" in tasks["faults"][0]
    assert not planned(report(IN_CLIQUE), imex="host")["masks_imex"]


def test_nvlink_5_board_gets_its_subnet_manager(planned):
    tasks = planned(report(WAITING.replace("Hopper", "Blackwell")))
    assert names(tasks["software_sets"])["subnet_manager"] == ["nvlsm"]


def test_imex_follows_the_driver_on_disk_until_the_reboot(planned, machine):
    library = machine({"/usr/lib64/libnvidia-ml.so.580.95.05": ""}).path("/usr/lib64/libnvidia-ml.so.1")
    library.symlink_to("libnvidia-ml.so.580.95.05")
    tasks = planned(MISMATCH, sets={"imex": ["nvidia-imex"]})
    assert (tasks["problems"], tasks["driver_answers"], len(tasks["reboot_reasons"])) == ([], False, 1)
    assert tasks["software_sets"][-1]["packages"][0]["version"] == "580.95.05"


def test_packages_of_another_branch_are_a_fault(planned):
    faults = planned(report(gpu()), driver_branch=535, sets={"driver": ["stub"]})["faults"]
    assert faults == ["The packages of branch 535 brought driver 580.65.06. Name that branch."]


@pytest.mark.parametrize(
    ("containerd", "expected"),
    [
        ({}, [{"options", "enable_cdi"}]),
        ({"version": "1.6.20", "cdi": None}, [{"options"}]),
        ({"handlers": ["nvidia", "runc"]}, [{"enable_cdi"}]),
        ({"handlers": ["nvidia", "runc"], "managed": {"nvidia": "gpu_host"}}, [{"options", "enable_cdi"}]),
        ({"layout": "rke2"}, []),
    ],
)
def test_handler(planned, containerd, expected):
    handlers = planned(report(gpu()), containerd=containerd)["handlers"]
    assert [handler.keys() - {"name", "runtime_type", "default"} for handler in handlers] == expected


@pytest.mark.parametrize(("sets", "reasons"), [({"driver": ["nvidia-open"]}, 1), ({}, 0)])
def test_removal_reboots_only_for_its_own_module(planned, sets, reasons):
    tasks = planned(state="absent", sets=sets, files={"/proc/driver/nvidia/version": "580.65.06"})
    assert len(tasks["reboot_reasons"]) == reasons
