"""Picks the package and the version that meet a package spec."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from .manager import Versions

PackageSpec = Mapping[str, Any]


def upstream(version: str) -> str:
    """Without the epoch and the packager's revision."""
    return re.split(r"[-+~]", version.rpartition(":")[2])[0]


def fits(version: str, wanted: str | None) -> bool:
    """A bare number names a branch. Anything longer is a whole version, with or without its revision."""
    if not wanted:
        return True
    if wanted.isdecimal():
        return upstream(version).split(".")[0] == wanted
    return wanted in (upstream(version), version, version.rpartition(":")[2])


def choose(spec: PackageSpec, versions: Versions) -> tuple[str, str] | None:
    """The first of the spec's names that has a fitting version, with the highest such."""
    for name in spec["names"]:
        if fitting := [version for version in versions.get(name, []) if fits(version, spec["version"])]:
            return name, max(fitting, key=_numbers)
    return None


def not_offered(spec: PackageSpec, versions: Versions) -> str:
    wanted = " or ".join(spec["names"]) + (f" at version {spec['version']}" if spec["version"] else "")
    others = sorted({upstream(version) for name in spec["names"] for version in versions.get(name, [])}, key=_numbers)
    branch = (spec["version"] or "").split(".")[0]
    instead = ""
    if in_branch := [version for version in others if version.split(".")[0] == branch]:
        instead = f" (only {', '.join(in_branch)})"
    elif others:
        instead = (
            f" (the branches on offer are {', '.join(dict.fromkeys(version.split('.')[0] for version in others))})"
        )
    return f"No repository offers {wanted}{instead}. {spec['hint']}".strip()


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version.rpartition(":")[2])]
