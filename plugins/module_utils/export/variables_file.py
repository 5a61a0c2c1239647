"""Writes variables as YAML that Ansible reads back exactly."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..cluster.libraries import yaml
from ..common.model import Result
from ..common.text import sentence
from .entries import ExportEntry

HEADER = """\
---
# Exported by warmpool.k8s.export. Secrets are not in this file.
# An option that you remove leaves its field alone, unless warmpool_exact is true.
"""
_TEMPLATED = re.compile(r"\{[{%#]|^#jinja2:")
#: Such as 1e3 and 089, which are text to Ansible and numbers to other readers of YAML.
_NUMBER = re.compile(r"[-+]?[\d.]+(?:[eE][-+]?\d+)?")


def render(lists: Mapping[str, Sequence[ExportEntry]], notes: Iterable[str]) -> str:
    """`notes` say what is missing from the export as a whole."""
    parts = [HEADER, *(_comment(sentence(note), "") for note in notes)]
    for name, entries in lists.items():
        parts.append(f"\n{name}:\n")
        for entry in entries:
            parts += [f"  {line}\n" for line in _dump([entry.options]).splitlines()]
            if entry.withheld:
                note = "Left out for credentials. Add it before you create this elsewhere or set warmpool_exact:"
                parts.append(_comment(f"{note}\n{_dump(_nested(entry.withheld))}", "    "))
    return "".join(parts) if lists else "".join([*parts, "{}\n"])


def _comment(text: str, indent: str) -> str:
    return "".join(f"{indent}# {line}\n" for line in text.splitlines())


def _nested(values: Mapping[tuple[str, ...], Any]) -> Result:
    nested: Result = {}
    for (*parents, name), value in values.items():
        inner = nested
        for parent in parents:
            inner = inner.setdefault(parent, {})
        inner[name] = value
    return nested


def _dump(value: Any) -> str:
    class Dumper(yaml.SafeDumper):
        def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
            """Indent lists under their key, as yamllint wants."""
            super().increase_indent(flow, indentless=False)

    Dumper.add_representer(str, _represent_text)
    return str(yaml.dump(value, Dumper=Dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize))


def _represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    """Ansible never templates what has the tag !unsafe. Only double quotes keep every line break as it is."""
    tag = "!unsafe" if _TEMPLATED.search(text) else "tag:yaml.org,2002:str"
    plain = text.isprintable() and not _NUMBER.fullmatch(text)
    return dumper.represent_scalar(tag, text, style=None if plain else '"')
