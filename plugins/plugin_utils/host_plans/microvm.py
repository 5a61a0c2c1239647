"""From microvm_host's variables and a host's facts to the options of each of its tasks."""

from __future__ import annotations

import posixpath
import re
from typing import Any, NamedTuple

from ansible.module_utils.parsing.convert_bool import boolean

from .shared import DENSE_MINIMUMS, Facts, Settings, checks, pinned_checksum, runtime_class

KATA_HOME = "/opt/kata"
GO_SHIM = "bin/containerd-shim-kata-v2"
RUST_SHIM = "runtime-rs/bin/containerd-shim-kata-v2"
CONFIGS = "share/defaults/kata-containers"
LAST_XZ = (3, 20, 0)
FIRST_WITH_SEPARATE_GO_SHIM = (4, 1, 0)
UDEV_RULES = "/etc/udev/rules.d/99-warmpool-microvm_host.rules"


class Kata(NamedTuple):
    shim: str
    config: str
    overhead: str


HANDLERS = {
    "kata-qemu": Kata(GO_SHIM, "configuration-qemu.toml", "320Mi"),
    "kata-clh": Kata(GO_SHIM, "configuration-clh.toml", "130Mi"),
    "kata-fc": Kata(GO_SHIM, "configuration-fc.toml", "130Mi"),
    "kata-qemu-runtime-rs": Kata(RUST_SHIM, "runtime-rs/configuration-qemu-runtime-rs.toml", "320Mi"),
    "kata-clh-runtime-rs": Kata(RUST_SHIM, "runtime-rs/configuration-clh-runtime-rs.toml", "130Mi"),
    "kata-dragonball": Kata(RUST_SHIM, "runtime-rs/configuration-dragonball.toml", "130Mi"),
}


def plan(settings: Settings, facts: Facts) -> dict[str, Any]:
    kata = settings["state"] == "present" and settings["kata"]
    names = list(dict.fromkeys(settings["kata_handlers"])) if kata else []
    had = [name for name, owner in facts["containerd"]["managed"].items() if owner == "microvm_host"]
    may_load_kvm = facts["kvm"]["module"] and not facts["kvm"]["mshv"]
    problems: list[str] = []
    if kata:
        problems += facts["containerd"]["problems"]
        problems += [] if names else ["microvm_host_kata_handlers is empty. Name one, or turn microvm_host_kata off."]
    return {
        "problems": problems,
        "checks_before": checks(["overlay"] if may_load_kvm else ["overlay", "kvm"], settings),
        "checks_after": checks(["overlay", "kvm", "tun"], settings),
        "modules": _modules(settings, facts, problems),
        "sysctl_minimums": DENSE_MINIMUMS if settings["dense"] else {},
        "files": [{"path": UDEV_RULES, "content": _udev_rules(settings, problems)}],
        "release": _release(settings, facts, names, problems) if names else None,
        "handlers": [_handler(name, settings) for name in names],
        "runtime_classes": [_runtime_class(name) for name in names],
        "dropped_runtime_classes": [_runtime_class(name) for name in had if name in HANDLERS and name not in names],
    }


def _modules(settings: Settings, facts: Facts, problems: list[str]) -> list[dict[str, Any]]:
    vendor, nested = facts["kvm"]["module"], None if settings["nested"] in (None, "") else boolean(settings["nested"])
    modules = [{"name": vendor, "options": {} if nested is None else {"nested": int(nested)}}] if vendor else []
    if nested is not None and not vendor:
        problems.append(
            "microvm_host_nested is an option of kvm_intel and kvm_amd, and this CPU uses neither. Leave it unset; "
            "on arm64, nesting is the kernel argument kvm-arm.mode=nested."
        )
    # Substrate's monitor does vhost in user space. Kata's need the kernel's.
    vhost = [{"name": name, "optional": not settings["kata"]} for name in ("vhost_net", "vhost_vsock")]
    return [*modules, *({"name": name} for name in settings["modules"]), *vhost]


def _udev_rules(settings: Settings, problems: list[str]) -> str:
    group, mode = settings["group"], settings["device_mode"]
    if not isinstance(mode, str) or not re.fullmatch("0[0-7]{3}", mode):
        problems.append('microvm_host_device_mode must be four octal digits in quotes, as in "0660".')
    rules = [
        f'KERNEL=="{device}", GROUP:="{group}", MODE:="{mode}", OPTIONS+="static_node={device}"\n'
        for device in ("kvm", "vhost-net", "vhost-vsock")
    ]
    return "".join(["# Written by warmpool.k8s for microvm_host; edits are overwritten.\n", *rules])


def _release(settings: Settings, facts: Facts, names: list[str], problems: list[str]) -> dict[str, Any] | None:
    version, architecture = str(settings["kata_version"]), facts["cpu"]["architecture"]
    if not re.fullmatch(r"\d+\.\d+\.\d+", version):
        problems.append(f"microvm_host_kata_version must name one release, as 4.1.0 does, not {version!r}.")
        return None
    number = tuple(map(int, version.split(".")))
    shims = sorted({HANDLERS[name].shim for name in names})
    archives = {"kata": "kata-static"}
    if GO_SHIM in shims and number >= FIRST_WITH_SEPARATE_GO_SHIM:
        archives = {"kata_go": "kata-go-static", **archives}

    ending = f"{version}-{'arm64' if architecture == 'aarch64' else 'amd64'}.tar.{'xz' if number <= LAST_XZ else 'zst'}"
    local = bool(settings["kata_archive"])
    sources = []
    for key, stem in archives.items():
        variable, name = f"microvm_host_{key}", f"{stem}-{ending}"
        if not settings[f"{key}_checksum"]:
            problems.append(f"Kata publishes no checksums. Set {variable}_checksum to sha256: and that of {name}.")
        if local and not settings[f"{key}_archive"]:
            problems.append(f"These handlers also need {name}. Set {variable}_archive.")
        src = settings[f"{key}_archive"] if local else f"{settings['kata_mirror'].rstrip('/')}/{version}/{name}"
        checksum = pinned_checksum(f"{variable}_checksum", settings[f"{key}_checksum"], architecture, problems)
        sources.append({"src": src, "checksum": checksum})
    return {
        "version": version,
        "sources": sources,
        "remote_src": not local,
        "requires": [*shims, *(_config(name, settings) for name in names)],
        "tests": [{"argv": [shim, "--version"], "message": "Kata's shim does not start here."} for shim in shims],
    }


def _config(name: str, settings: Settings) -> str:
    """Relative to Kata's home, or the user's own file by its absolute path."""
    return str(settings["kata_configs"].get(name) or f"{CONFIGS}/{HANDLERS[name].config}")


def _handler(name: str, settings: Settings) -> dict[str, Any]:
    return {
        "name": name,
        "runtime_type": f"io.containerd.{name}.v2",
        "settings": {
            "runtime_path": f"{KATA_HOME}/{HANDLERS[name].shim}",
            "privileged_without_host_devices": True,
            "pod_annotations": ["io.katacontainers.*"],
            **({"snapshotter": "devmapper"} if name == "kata-fc" else {}),
        },
        "options": {"ConfigPath": posixpath.join(KATA_HOME, _config(name, settings))},
    }


def _runtime_class(name: str) -> dict[str, Any]:
    return runtime_class(name, name, overhead={"podFixed": {"cpu": "250m", "memory": HANDLERS[name].overhead}})
