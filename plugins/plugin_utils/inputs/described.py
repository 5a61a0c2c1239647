"""The collection's variables, as the roles' argument specs, their defaults and meta/variables.yml describe them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ansible.module_utils.common.yaml import yaml_load

from ...module_utils.common.errors import Failure
from ...module_utils.common.text import listed

_COLLECTION = Path(__file__).resolve().parents[3]
_FALLBACK = re.compile(r"\{\{ lookup\('warmpool\.k8s\.input', '(\w+)', default=(.*)\) \}\}")


@dataclass(frozen=True)
class RoleVariable:
    name: str
    #: Its entry in the argument spec.
    spec: dict[str, Any]
    #: Its entry in defaults/main.yml.
    role_default: Any
    #: The `warmpool_` variable that is read when this one is unset.
    fallback: str | None
    #: The value when both are unset.
    default: Any


@dataclass(frozen=True)
class Role:
    name: str
    defaults: dict[str, Any]
    entry_points: dict[str, list[RoleVariable]]

    @property
    def variables(self) -> list[RoleVariable]:
        return list({item.name: item for entry_point in self.entry_points.values() for item in entry_point}.values())


@cache
def role_names() -> list[str]:
    return sorted(path.parts[-3] for path in _COLLECTION.glob("roles/*/meta/argument_specs.yml"))


@cache
def role(name: str) -> Role:
    if name not in role_names():
        raise Failure("Invalid", f'The collection has no role "{name}". It has {listed(role_names(), most=20)}.')
    defaults = _read(f"roles/{name}/defaults/main.yml")
    entry_points = {
        key: [_variable(variable, spec, defaults.get(variable)) for variable, spec in entry.get("options", {}).items()]
        for key, entry in _read(f"roles/{name}/meta/argument_specs.yml")["argument_specs"].items()
    }
    return Role(name, defaults, entry_points)


@cache
def playbook_variables() -> dict[str, dict[str, Any]]:
    """`inputs` are those that no role stands behind, and `results` those that the collection sets."""
    return _read("meta/variables.yml")


def _variable(name: str, spec: dict[str, Any], role_default: Any) -> RoleVariable:
    if match := _FALLBACK.fullmatch(str(role_default)):
        return RoleVariable(name, spec, role_default, match[1], None if match[2] == "none" else yaml_load(match[2]))
    return RoleVariable(name, spec, role_default, None, None if "{{" in str(role_default) else role_default)


def _read(path: str) -> dict[str, Any]:
    file = _COLLECTION / path
    return dict(yaml_load(file.read_bytes())) if file.exists() else {}
