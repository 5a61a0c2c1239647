# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The small decisions of the host roles. Each filter's documentation is the YAML file of its name."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ..module_utils.host.machine import HostError
from ..module_utils.host.releases.download import parse_checksum
from ..module_utils.host.toml_editor import render


def each_as(values: Iterable[Any], key: str) -> list[dict[str, Any]]:
    return [{key: value} for value in values]


def text_values(mapping: Mapping[str, Any]) -> dict[str, str]:
    return {key: str(value).lower() if isinstance(value, bool) else str(value) for key, value in mapping.items()}


def checksum_for(given: Any, architecture: str) -> str:
    return str((given.get(architecture) if isinstance(given, Mapping) else given) or "")


def checksum_problems(variables: Mapping[str, Any], architecture: str) -> list[str]:
    problems = []
    for name, given in variables.items():
        if checksum := checksum_for(given, architecture):
            try:
                parse_checksum(checksum, name)
            except HostError as error:
                problems.append(str(error))
        elif given:
            problems.append(f"{name} has no entry for {architecture}. Add one.")
    return problems


def runsc_spelling(version: str) -> str:
    return ".".join(f"{number:02}" for number in _numbers(version))


def nearest_drivers(listed: Iterable[str], version: str) -> list[str]:
    ordered, wanted = sorted(listed, key=_numbers), _numbers(version)
    older = [each for each in ordered if _numbers(each) <= wanted]
    return older[-1:] + ordered[len(older) :][:1]


def _numbers(version: str) -> list[int]:
    return [*map(int, str(version).split(".")), 0, 0][:3]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {
            "checksum_for": checksum_for,
            "checksum_problems": checksum_problems,
            "each_as": each_as,
            "nearest_drivers": nearest_drivers,
            "runsc_spelling": runsc_spelling,
            "text_values": text_values,
            "to_toml": render,
        }
