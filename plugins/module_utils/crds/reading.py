"""What a CRD says about itself."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..common.model import Api, Manifest
from ..common.values import dig

_NOT_CONSTRAINTS = ("description", "type", "properties", "items", "additionalProperties", "required")


def name_of(crd: Manifest) -> str:
    return str(crd["metadata"]["name"])


def schemas(crd: Manifest) -> dict[str, Manifest]:
    """Each version's schema, by the version's name."""
    return {item["name"]: dig(item, "schema", "openAPIV3Schema", default={}) for item in crd["spec"]["versions"]}


def served_apis(crd: Manifest) -> list[Api]:
    """Where the CRD's objects can be read. The version in which they are stored comes first."""
    spec = crd["spec"]
    versions = sorted((item for item in spec["versions"] if item.get("served")), key=lambda item: not item["storage"])
    kind, plural = spec["names"]["kind"], spec["names"]["plural"]
    return [Api(spec["group"], item["name"], kind, plural, spec["scope"] == "Namespaced") for item in versions]


def fields(schema: Manifest, path: str = "", required: bool = False) -> Iterator[tuple[str, str]]:
    """Each field's path, with its type and constraints on one line."""
    constraints = [_constraint(key, value) for key, value in sorted(schema.items()) if key not in _NOT_CONSTRAINTS]
    yield path, ", ".join([schema.get("type", "any"), *(["required"] if required else []), *constraints])
    for name, child in schema.get("properties", {}).items():
        yield from fields(child, f"{path}.{name}" if path else name, name in schema.get("required", ()))
    for key, suffix in (("items", "[]"), ("additionalProperties", ".*")):
        if isinstance(schema.get(key), dict):
            yield from fields(schema[key], path + suffix)


def _constraint(key: str, value: Any) -> str:
    if key == "x-kubernetes-validations":
        return ", ".join(f"rule ({rule.get('message') or rule['rule']})" for rule in value)
    return key.removeprefix("x-kubernetes-") + ("" if value is True and key != "default" else f" {value}")
