"""Reads kubeconfig files as kubectl does.

The `kubernetes` package's loader is used only for auth providers. For the rest it ignores proxy-url and
impersonation, sends no credential when an exec plugin fails, leaves client keys in temporary files when a forked
worker ends, and takes most of a second to import.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

from ..errors import Failure
from ..model import Manifest
from ..text import listed

_PATH_KEYS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


@dataclass(frozen=True)
class Context:
    """One context's entries. The paths in them are absolute."""

    source: str
    cluster: Manifest = field(default_factory=dict)
    user: Manifest = field(default_factory=dict)
    namespace: str = "default"
    name: str | None = None
    files: str | None = None


def from_files(paths: str, name: str | None) -> Context:
    """`paths` is a list like KUBECONFIG, in which the first file to set something wins."""
    wanted = [os.path.expanduser(os.path.expandvars(path)) for path in paths.split(os.pathsep) if path]
    found = [path for path in wanted if os.path.exists(path)]
    if not found:
        raise Failure(
            "Invalid",
            f"There is no kubeconfig at {listed(wanted)}. "
            "Set the kubeconfig option or KUBECONFIG, or give host and api_key.",
        )
    configs = [(_read(path), os.path.dirname(os.path.abspath(path))) for path in found]
    return _select(configs, name, f"kubeconfig {listed(found)}", os.pathsep.join(found))


def from_mapping(config: Manifest, name: str | None) -> Context:
    return _select([(config, os.getcwd())], name, "the inline kubeconfig", None)


def _read(path: str) -> Manifest:
    try:
        with open(path, "rb") as file:
            config = yaml.load(file, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader)) or {}
    except OSError as error:
        raise Failure("Invalid", f"Cannot read kubeconfig {path}: {error.strerror}.") from None
    except yaml.YAMLError as error:
        # The parser's own message quotes the line, which may hold a token.
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise Failure("Invalid", f"Kubeconfig {path} is not valid YAML{where}.") from None
    if not isinstance(config, dict):
        raise Failure("Invalid", f"{path} is not a kubeconfig: it holds no mapping.")
    return config


def _select(configs: Sequence[tuple[Manifest, str]], name: str | None, source: str, files: str | None) -> Context:
    contexts, clusters, users = (_entries(configs, section) for section in ("context", "cluster", "user"))
    name = name or next((config["current-context"] for config, _ in configs if config.get("current-context")), None)
    if name not in contexts:
        problem = f'no context "{name}"' if name else "no current context"
        known = f"Set the context option to one of: {', '.join(contexts)}." if contexts else "It has none at all."
        raise Failure("Invalid", f"There is {problem} in {source}. {known}")
    context = contexts[str(name)]
    if context.get("cluster") not in clusters:
        raise Failure("Invalid", f'Context "{name}" names a cluster that is not in {source}.')
    user = users.get(context.get("user", ""), {})
    source = f'context "{name}" of {source}'
    return Context(source, clusters[context["cluster"]], user, context.get("namespace") or "default", name, files)


def _entries(configs: Sequence[tuple[Manifest, str]], section: str) -> dict[str, Manifest]:
    entries: dict[str, Manifest] = {}
    for config, folder in configs:
        for entry in config.get(f"{section}s") or ():
            if isinstance(entry, dict) and isinstance(entry.get(section), dict):
                entries.setdefault(str(entry.get("name")), _anchored(entry[section], folder))
    return entries


def _anchored(entry: Manifest, folder: str) -> Manifest:
    anchored: dict[str, Any] = {key: value for key, value in entry.items() if value not in (None, "")}
    for key in anchored.keys() & _PATH_KEYS:
        anchored[key] = os.path.join(folder, os.path.expanduser(anchored[key]))
    plugin = anchored.get("exec")
    if isinstance(plugin, dict) and os.sep in str(plugin.get("command")):
        anchored["exec"] = {**plugin, "command": os.path.join(folder, plugin["command"])}
    return anchored
