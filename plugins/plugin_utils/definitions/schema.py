"""The small vocabulary in which the bundled CRDs are written."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

Schema = dict[str, Any]

STRING: Schema = {"type": "string"}
BOOLEAN: Schema = {"type": "boolean"}
INTEGER: Schema = {"type": "integer"}
INT32 = INTEGER | {"format": "int32"}
INT64 = INTEGER | {"format": "int64"}
COUNT = INT32 | {"minimum": 0}
TEXT = STRING | {"minLength": 1}
TIME = STRING | {"format": "date-time"}
INT_OR_STRING: Schema = {"anyOf": [INTEGER, STRING], "x-kubernetes-int-or-string": True}

# Modifiers, joined to a schema with `|`.
OPEN: Schema = {"x-kubernetes-preserve-unknown-fields": True}
ATOMIC_LIST: Schema = {"x-kubernetes-list-type": "atomic"}
ATOMIC_MAP: Schema = {"x-kubernetes-map-type": "atomic"}


def about(description: str, schema: Schema) -> Schema:
    return schema | {"description": description}


def record(*required: str, **fields: Schema) -> Schema:
    """An object with these fields; the positional names are the required ones."""
    schema: Schema = {"type": "object"}
    if fields:
        schema["properties"] = fields
    if required:
        schema["required"] = sorted(required)
    return schema


def list_of(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def keyed_by(key: str, items: Schema, *more_keys: str) -> Schema:
    """A list in which the keys are unique, and which server-side apply merges entry by entry."""
    return list_of(items) | {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": [key, *more_keys]}


def map_of(values: Schema) -> Schema:
    return {"type": "object", "additionalProperties": values}


def one_of(*choices: str, default: str | None = None) -> Schema:
    return STRING | {"enum": list(choices)} | ({} if default is None else {"default": default})


def rules(*pairs: tuple[str, str]) -> Schema:
    """A modifier with CEL rules, each given as (expression, message)."""
    return {"x-kubernetes-validations": [{"rule": rule, "message": message} for rule, message in pairs]}


def each(schema: Schema, *names: str) -> dict[str, Schema]:
    """Several fields of one type."""
    return dict.fromkeys(names, schema)


STRINGS = list_of(STRING)
STRING_MAP = map_of(STRING)
ANY_OBJECT = record() | OPEN


def column(name: str, path: str, type_: str = "string", *, wide: bool = False) -> Schema:
    """A column of `kubectl get`; a wide one needs `-o wide`."""
    return {"name": name, "jsonPath": path, "type": type_} | ({"priority": 1} if wide else {})


def scale(status_replicas: str, selector: str | None = None) -> Schema:
    """The subresources of a kind that `kubectl scale` and autoscalers can resize."""
    paths = {"specReplicasPath": ".spec.replicas", "statusReplicasPath": status_replicas}
    return {"status": {}, "scale": paths | ({"labelSelectorPath": selector} if selector else {})}


STATUS: Schema = {"status": {}}


def define(
    api_version: str,
    kind: str,
    description: str,
    body: Schema,
    *,
    scope: str = "Namespaced",
    short_name: str | None = None,
    category: str | None = None,
    subresources: Schema | None = None,
    columns: Sequence[Schema] = (),
) -> Schema:
    """A CRD with one version, whose objects have the fields of `body` beside apiVersion, kind and metadata."""
    group, version_name = api_version.split("/")
    singular = kind.lower()
    plural = singular + ("es" if singular.endswith("s") else "s")
    names: Schema = {"kind": kind, "listKind": f"{kind}List", "singular": singular, "plural": plural}
    if short_name:
        names["shortNames"] = [short_name]
    if category:
        names["categories"] = [category]

    fields = {"apiVersion": STRING, "kind": STRING, "metadata": record()} | body["properties"]
    schema = about(description, body | {"properties": fields})
    version: Schema = {"name": version_name, "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    if subresources:
        version["subresources"] = subresources
    if columns:
        version["additionalPrinterColumns"] = [*columns, column("Age", ".metadata.creationTimestamp", "date")]
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {"group": group, "names": names, "scope": scope, "versions": [version]},
    }
