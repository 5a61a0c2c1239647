"""Write docs/reference.md from the plugins' and roles' own documentation: `make reference`."""

import json

from ansible_collections.warmpool.k8s.plugins.module_utils.common.options import CONNECTION
from ansible_collections.warmpool.k8s.tests.packaging.commands import CHECKOUT
from ansible_collections.warmpool.k8s.tests.packaging.documentation import CLUSTER_MODULES, documented

PAGE = CHECKOUT / "docs/reference.md"


def option(name, rules):
    shown = f"**`{name}`**" if rules.get("required") else f"`{name}`"
    default = rules.get("default")
    if default in (None, "", [], {}) or len(str(default)) > 30:
        return shown
    return f"{shown} ({default if isinstance(default, str) else json.dumps(default)})"


def row(name, docs, without=()):
    options = ", ".join(option(*item) for item in docs.get("options", {}).items() if item[0] not in without)
    return f"| `{name}` | {docs['short_description']} | {options} |"


def table(title, heading, rows):
    return [f"## {title}", "", f"| Name | What it does | {heading} |", "|---|---|---|", *rows, ""]


def render():
    modules = {name: docs["doc"] for name, docs in documented("module").items()}
    roles = {name: docs["entry_points"].get("main") for name, docs in documented("role").items()}
    others = [
        row(
            name, docs["doc"] | {"short_description": f"{kind.title()}: {docs['doc']['short_description']}"}, CONNECTION
        )
        for kind in ("inventory", "filter", "lookup")
        for name, docs in documented(kind).items()
    ]
    lines = [
        "# Reference",
        "",
        "An index of everything under `warmpool.k8s`, written by `make reference`. Required options are bold, and",
        "defaults follow in brackets. `ansible-doc warmpool.k8s.NAME` explains each option and result; add `-t role`,",
        "`-t inventory`, `-t filter` or `-t lookup` for those.",
        "",
        f"Cluster modules also take {', '.join(f'`{name}`' for name in CONNECTION)}.",
        "",
        *table("Cluster modules", "Options", [row(name, modules[name], CONNECTION) for name in CLUSTER_MODULES]),
        *table("Host modules", "Options", [row(*item) for item in modules.items() if item[0] not in CLUSTER_MODULES]),
        *table("Roles", "Variables", [row(name, docs) for name, docs in roles.items() if docs]),
        *table("Other plugins", "Options", others),
    ]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(render())
