"""What the plans of the host roles have in common."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils.host.machine import HostError
from ...module_utils.host.releases.download import parse_checksum

Settings = Mapping[str, Any]
Facts = Mapping[str, Any]

# Set by the role node_labels on each node that has the handler.
HANDLER_LABEL = "warmpool/runtime.{}"
DENSE_MINIMUMS = {f"net.ipv4.neigh.default.gc_thresh{step}": size for step, size in enumerate((4096, 16384, 32768), 1)}


def pinned_checksum(variable: str, given: Any, architecture: str, problems: list[str]) -> str | None:
    """A checksum variable holds one checksum, or one for each architecture."""
    if isinstance(given, Mapping) and given:
        if not given.get(architecture):
            problems.append(f"{variable} has no entry for {architecture}. Add one.")
        given = given.get(architecture)
    try:
        return parse_checksum(str(given), variable) if given else None
    except HostError as error:
        problems.append(str(error))
        return None


def runtime_class(name: str, handler: str, **fields: Any) -> dict[str, Any]:
    return {
        "apiVersion": "node.k8s.io/v1",
        "kind": "RuntimeClass",
        "metadata": {"name": name},
        "handler": handler,
        "scheduling": {"nodeSelector": {HANDLER_LABEL.format(handler): "true"}},
        **fields,
    }


def checks(needed: list[str], settings: Settings) -> list[str]:
    return [name for name in needed if name not in settings["skip_checks"]]
