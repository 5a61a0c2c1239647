"""What the API server asks of every object's metadata."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...common.model import Finding, Manifest
from .fields import child, entries, mapping, not_text
from .names import DNS_LABEL, LABEL_VALUE, PATH_SEGMENT, QUALIFIED_NAME, SUBDOMAIN, Format

MOST_ANNOTATION_BYTES = 256 * 1024
_NAME_FORMATS = {
    **dict.fromkeys(("Namespace", "Service"), DNS_LABEL),
    **dict.fromkeys(("ConfigMap", "Secret", "ServiceAccount", "ResourceQuota", "Pod", "Node"), SUBDOMAIN),
    **dict.fromkeys(("Deployment", "DaemonSet", "StatefulSet", "PriorityClass", "RuntimeClass"), SUBDOMAIN),
}


def check_metadata(manifest: Manifest) -> Iterator[Finding]:
    """For an object of any kind."""
    metadata = manifest.get("metadata")
    if metadata is not None and not isinstance(metadata, dict):
        yield Finding("metadata", "must be a mapping", "give the object's name as metadata.name")
        return
    metadata = metadata or {}
    if metadata.get("name") in (None, ""):
        why = ", since generateName makes a new object on every run" if metadata.get("generateName") else ""
        yield Finding("metadata.name", "is required", f"give the object a name{why}")
    else:
        yield from _name_format(manifest).check(metadata["name"], "metadata.name")
    if metadata.get("namespace") != "":
        yield from DNS_LABEL.check(metadata.get("namespace"), "metadata.namespace")
    yield from check_labels(metadata.get("labels"), "metadata.labels")
    yield from check_annotations(metadata.get("annotations"), "metadata.annotations")
    if isinstance(metadata.get("finalizers"), list):
        for position, finalizer in enumerate(metadata["finalizers"]):
            yield from QUALIFIED_NAME.check(finalizer, f"metadata.finalizers[{position}]")
    owners = entries(metadata.get("ownerReferences"), "metadata.ownerReferences")
    for path in [path for path, owner in owners if owner.get("controller") is True][1:]:
        yield Finding(f"{path}.controller", "an object can have only one controlling owner", "remove this field")


def check_labels(labels: Any, path: str) -> Iterator[Finding]:
    """Labels, or a node selector."""
    for key, value in mapping(labels).items():
        if not (QUALIFIED_NAME.accepts(str(key)) and isinstance(value, str) and LABEL_VALUE.accepts(value)):
            yield from QUALIFIED_NAME.check(str(key), child(path, str(key)))
            yield from LABEL_VALUE.check(value, child(path, str(key)))


def check_annotations(annotations: Any, path: str) -> Iterator[Finding]:
    size = 0
    for key, value in mapping(annotations).items():
        if not QUALIFIED_NAME.accepts(str(key).lower()):
            yield from QUALIFIED_NAME.check(str(key), child(path, str(key)))
        if isinstance(value, str):
            size += len(f"{key}{value}".encode(errors="replace"))
        elif value is not None:
            yield not_text(value, child(path, str(key)))
    if size > MOST_ANNOTATION_BYTES:
        message = f"hold {size} bytes, and the limit is {MOST_ANNOTATION_BYTES}"
        yield Finding(path, message, "move large data to a ConfigMap")


def _name_format(manifest: Manifest) -> Format:
    group = str(manifest.get("apiVersion")).rpartition("/")[0]
    if "." in group and not group.endswith(".k8s.io"):
        return SUBDOMAIN
    return _NAME_FORMATS.get(str(manifest.get("kind")), PATH_SEGMENT)
