"""From gvisor_host's variables and a host's facts to the options of each of its tasks."""

from __future__ import annotations

import re
from pathlib import PurePath
from typing import Any

from ...module_utils.host.toml_editor import render, render_key
from .shared import DENSE_MINIMUMS, Facts, Settings, checks, pinned_checksum, runtime_class

HOME = "/opt/gvisor"
SHIM = "containerd-shim-runsc-v1"
CONFIG = "/etc/containerd/runsc.toml"
FIRST_TARBALL = "20260721"
MINIMUMS = {"user.max_user_namespaces": 4096}


def plan(settings: Settings, facts: Facts) -> dict[str, Any]:
    present = settings["state"] == "present"
    runsc = present and settings["runsc"]
    on_kvm = runsc and settings["platform"] == "kvm"
    kvm_module = facts["kvm"]["module"] if on_kvm else None
    first = ["kernel", "cgroup_v2", "overlay"]
    result: dict[str, Any] = {
        "problems": [],
        "checks_before": checks(first + ["kvm"] * (on_kvm and not kvm_module), settings),
        "checks_after": checks([*first, "user_namespaces"] + ["kvm"] * on_kvm, settings),
        "modules": [{"name": name} for name in (*settings["modules"], kvm_module) if name],
        "sysctl_minimums": {**MINIMUMS, **(DENSE_MINIMUMS if settings["dense"] else {})},
        "release": None,
        "files": [],
        "handlers": [],
        "runtime_classes": [runtime_class(settings["runtime_class_name"], settings["handler"])],
    }
    if runsc:
        flags = _flags(settings, facts, result["problems"])
        result["release"] = {**_release(settings, facts, result["problems"]), "tests": _tests(settings, facts, flags)}
        result["files"] = [{"path": f"/usr/local/bin/{name}", "link": f"{HOME}/{name}"} for name in ("runsc", SHIM)]
        if settings["containerd"]:
            result["problems"] += facts["containerd"]["problems"]
            result["files"].append({"path": CONFIG, "content": _shim_config(flags)})
            result["handlers"].append(_handler(settings["handler"]))
        if settings["nvproxy"]:
            result["problems"] += _gpu_problems(facts["gpu"], settings["check_mode"])
    return result


def _release(settings: Settings, facts: Facts, problems: list[str]) -> dict[str, Any]:
    version, architecture = str(settings["version"]).removeprefix("release-"), facts["cpu"]["architecture"]
    if not re.fullmatch(r"\d{8}(\.\d+)?", version):
        problems.append(f"gvisor_host_version must name one release, as 20260817 or 20260817.0 do, not {version!r}.")
    layout = settings["layout"]
    if layout == "auto":
        layout = "tarball" if settings["archive"] or version >= FIRST_TARBALL else "loose"
    elif layout == "loose" and settings["archive"]:
        problems.append("gvisor_host_archive is a tarball, so gvisor_host_layout cannot be loose.")

    folder = f"{settings['mirror'].rstrip('/')}/{version}/{architecture}"
    files = {"checksum": settings["archive"] or f"{folder}/gvisor.tar.bz2"}
    if layout == "loose":
        files = {"checksum": f"{folder}/runsc", "shim_checksum": f"{folder}/{SHIM}"}
    sources = [
        {
            "src": src,
            "checksum": pinned_checksum(f"gvisor_host_{name}", settings[name], architecture, problems),
            "checksum_src": f"{src}.sha512",
        }
        for name, src in files.items()
    ]
    return {
        "version": PurePath(settings["archive"]).name or version,
        "sources": sources,
        "remote_src": not settings["archive"],
        "unpack": layout == "tarball",
        "requires": ["runsc", SHIM],
    }


def _flags(settings: Settings, facts: Facts, problems: list[str]) -> dict[str, str]:
    flags = {"platform": settings["platform"]}
    if facts["containerd"]["systemd_cgroup"]:
        flags["systemd-cgroup"] = True
    if settings["nvproxy"]:
        flags["nvproxy"] = True
        if settings["nvproxy_allow_unsupported_driver"]:
            flags["nvproxy-allow-unsupported-driver"] = True
    for name, value in settings["runsc_config"].items():
        if name in ("platform", "nvproxy"):
            problems.append(
                f"Set gvisor_host_{name}, which is checked, in place of {name} in gvisor_host_runsc_config."
            )
        elif not re.fullmatch(r"\w[\w-]*", str(name)) or not isinstance(value, (str, int, float)):
            problems.append(
                f"{name!r} in gvisor_host_runsc_config must be a flag without dashes in front, and one value."
            )
        else:
            flags[name] = value
    # The shim takes nothing but strings here.
    return {name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in flags.items()}


def _shim_config(flags: dict[str, str]) -> str:
    lines = [
        "# Written by warmpool.k8s for gvisor_host; edits are overwritten.",
        f'binary_name = "{HOME}/runsc"',
        "",
        "[runsc_config]",
        *(f"{render_key((name,))} = {render(value)}" for name, value in flags.items()),
    ]
    return "\n".join([*lines, ""])


def _handler(name: str) -> dict[str, Any]:
    return {
        "name": name,
        "runtime_type": "io.containerd.runsc.v1",
        "settings": {"pod_annotations": ["dev.gvisor.*"]},
        "options": {"TypeUrl": "io.containerd.runsc.v1.options", "ConfigPath": CONFIG},
    }


def _tests(settings: Settings, facts: Facts, flags: dict[str, str]) -> list[dict[str, Any]]:
    platform, driver = settings["platform"], facts["gpu"]["driver_version"]
    tests = [
        {
            "argv": ["runsc", *(f"--{name}={value}" for name, value in flags.items()), "--version"],
            "message": "runsc does not start. Check its architecture, and the flags in gvisor_host_runsc_config.",
        },
        {
            "argv": ["runsc", f"--platform={platform}", "--network=none", "--ignore-cgroups", "do", "dmesg"],
            "expect": "gVisor",
            "message": f"runsc cannot run a sandbox on the platform {platform}.",
        },
    ]
    if settings["nvproxy"] and driver and not settings["nvproxy_allow_unsupported_driver"]:
        tests.append(
            {
                "argv": ["runsc", "nvproxy", "list-supported-drivers"],
                # runsc and NVIDIA pad the parts differently.
                "expect": "^" + r"\.".join(f"0*{int(part)}" for part in driver.split(".")) + r"(\.0+)?$",
                "message": f"nvproxy does not list the NVIDIA driver {driver}. Change it, or gvisor_host_version.",
            }
        )
    return tests


def _gpu_problems(gpu: Facts, check_mode: bool) -> list[str]:
    if gpu["state"] == "absent":
        return ["gvisor_host_nvproxy needs an NVIDIA GPU, and this host has none."]
    # In check mode gpu_host has only said that it would install a driver.
    if gpu["state"] != "ready" and not check_mode:
        return ["gvisor_host_nvproxy needs a working NVIDIA driver; run gpu_host first.", *gpu["problems"]]
    if any(device["mig"] for device in gpu["devices"]):
        return ["nvproxy does not support MIG. Turn MIG off, or gvisor_host_nvproxy."]
    return []
