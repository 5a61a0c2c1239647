"""Reads kubeconfig files as kubectl does.

The `kubernetes` package's loader is used only for auth providers. For the rest it ignores proxy-url and
impersonation, sends no credential when an exec plugin fails, leaves client keys in temporary files when a forked
worker ends, and takes most of a second to import.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..common.errors import Failure
from ..common.model import Manifest
from ..common.text import listed
from .libraries import yaml

_PATH_KEYS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_TYPES: dict[str, type] = {
    **dict.fromkeys((*_PATH_KEYS, "server", "proxy-url", "tls-server-name"), str),
    **dict.fromkeys(("as-groups", "extensions"), list),
    **dict.fromkeys(("exec", "auth-provider"), dict),
    "insecure-skip-tls-verify": bool,
}
_TYPE_NAMES = {str: "text", list: "a list", dict: "a mapping", bool: "true or false"}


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
    contexts = _entries(configs, "context")
    current = (str(config["current-context"]) for config, _ in configs if config.get("current-context"))
    name = name or next(current, None)
    if name is None or name not in contexts:
        problem = f'no context "{name}"' if name else "no current context"
        known = f"Set the context option to one of: {', '.join(contexts)}." if contexts else "It has none at all."
        raise Failure("Invalid", f"There is {problem} in {source}. {known}")
    context, _ = contexts[name]
    source = f'context "{name}" of {source}'

    def named(section: str) -> Manifest:
        entries, wanted = _entries(configs, section), str(context.get(section, ""))
        if wanted not in entries:
            raise Failure(
                "Invalid", f'The {section} "{wanted}" of {source} is not defined there. Add it, or rename it.'
            )
        entry, folder = entries[wanted]
        _check_types(entry, source)
        return _anchored(entry, folder)

    user = named("user") if "user" in context else {}
    return Context(source, named("cluster"), user, str(context.get("namespace", "default")), name, files)


def _entries(configs: Sequence[tuple[Manifest, str]], section: str) -> dict[str, tuple[Manifest, str]]:
    """Each name's first entry, without its empty fields, and the folder of its file."""
    entries: dict[str, tuple[Manifest, str]] = {}
    for config, folder in configs:
        items = config.get(f"{section}s")
        for item in items if isinstance(items, list) else ():
            if isinstance(item, dict) and isinstance(item.get(section) or {}, dict):
                fields = {key: value for key, value in (item.get(section) or {}).items() if value not in (None, "")}
                entries.setdefault(str(item.get("name")), (fields, folder))
    return entries


def _check_types(entry: Manifest, source: str) -> None:
    """The message names the field and never its value, which may be a credential."""
    for key in entry.keys() & _TYPES.keys():
        if not isinstance(entry[key], _TYPES[key]):
            raise Failure("Invalid", f"In {source}, {key} must be {_TYPE_NAMES[_TYPES[key]]}.")
    if "exec" in entry and not _is_runnable(entry["exec"]):
        shape = "a command, and may have a list of args and an env list of names with values"
        raise Failure("Invalid", f"In {source}, exec must have {shape}.")


def _is_runnable(plugin: Manifest) -> bool:
    arguments, variables = plugin.get("args") or [], plugin.get("env") or []
    return (
        isinstance(plugin.get("command"), str)
        and isinstance(arguments, list)
        and isinstance(variables, list)
        and all(isinstance(variable, dict) and {"name", "value"} <= variable.keys() for variable in variables)
    )


def _anchored(entry: Manifest, folder: str) -> Manifest:
    paths = {key: os.path.join(folder, os.path.expanduser(entry[key])) for key in entry.keys() & _PATH_KEYS}
    plugin = entry.get("exec")
    if plugin and os.sep in plugin["command"]:
        return {**entry, **paths, "exec": {**plugin, "command": os.path.join(folder, plugin["command"])}}
    return {**entry, **paths}
