"""Where k3s and RKE2 keep the containerd that they embed."""

from __future__ import annotations

import os
import re

from ..machine import Machine
from .daemons import ContainerdDaemon

UNITS = {"k3s": ("k3s", "k3s-agent"), "rke2": ("rke2-server", "rke2-agent")}
# Below the data directory:
PROGRAMS = {"k3s": "data/current/bin/containerd", "rke2": "bin/containerd"}
RENDERED_CONFIG = "agent/etc/containerd/config.toml"

_IN_YAML = re.compile(r"""^["']?data-dir["']?:[ \t]*["']?(/[^\s"']*)""", re.M)
_IN_UNIT = re.compile(
    r"""^(?![ \t]*[#;]).*?(?:_DATA_DIR=|(?<![\w-])(?:--data-dir|-d)[=\s\\"'])[\s\\"']*(/[^\s"']*)""", re.M
)


def runs_embedded(daemon: ContainerdDaemon, layout: str) -> bool:
    return daemon.unit in UNITS[layout] or (daemon.config or "").endswith(RENDERED_CONFIG)


def data_directory(machine: Machine, layout: str, unit: str, daemon: ContainerdDaemon | None) -> str:
    """That of the running containerd, else the one that the unit or config.yaml names for the next start."""
    if daemon and daemon.config and daemon.config.endswith(RENDERED_CONFIG):
        return daemon.config.removesuffix(RENDERED_CONFIG)
    # From the weakest source to the strongest.
    named = [f"/var/lib/rancher/{layout}"]
    for name in (f"/etc/rancher/{layout}/config.yaml", *_files(machine, f"/etc/rancher/{layout}/config.yaml.d")):
        named += _IN_YAML.findall((machine.read(name) or "").lstrip("\ufeff"))
    unit_file = machine.unit_file(unit) or ""
    environment = (f"/etc/default/{unit}", f"/etc/sysconfig/{unit}", f"{unit_file}.env")
    for name in (*environment, unit_file, *_files(machine, f"/etc/systemd/system/{unit}.service.d")):
        named += _IN_UNIT.findall(machine.read(name) or "")
    unpacked = re.fullmatch(r"(.+)/data/[^/]+/bin/[^/]+", daemon.program) if daemon else None
    if unpacked and len(named) == 1:  # The directory is named somewhere else, such as in a file given with --config.
        return unpacked[1]
    return named[-1]


def find_unit(machine: Machine, layout: str) -> str | None:
    """RKE2 installs both its units, so one that runs or is enabled comes first."""
    for place in ("/run/systemd/units/invocation:", "/etc/systemd/system/multi-user.target.wants/"):
        for unit in UNITS[layout]:
            if os.path.lexists(machine.path(f"{place}{unit}.service")):
                return unit
    return next(filter(machine.unit_file, UNITS[layout]), None)


def _files(machine: Machine, folder: str) -> list[str]:
    return [f"{folder}/{name}" for name in machine.entries(folder) if name.endswith((".yaml", ".yml", ".conf"))]
