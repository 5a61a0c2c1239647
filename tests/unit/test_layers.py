"""The rules on imports in docs/architecture.md."""

import ast
import re
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
ROOT = CHECKOUT / "plugins" / "module_utils"


def layers():
    """Each folder's line in the page's list."""
    listing = (CHECKOUT / "docs" / "architecture.md").read_text().split("plugins/module_utils/\n")[1].split("```")[0]
    lines = re.findall(r"^    ((?:\w+/ ?)+)", listing, re.MULTILINE)
    return {folder: number for number, line in enumerate(lines) for folder in re.findall(r"\w+", line)}


def imports():
    """Pairs of a file and what it imports from another folder, each as the parts of its path."""
    for file in ROOT.rglob("*.py"):
        source = file.relative_to(ROOT).parts
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level:
                base = (*source[: -node.level], *(node.module.split(".") if node.module else ()))
                yield from ((source, (*base, name.name)) for name in node.names if (*base, name.name)[0] != source[0])


def test_imports_point_down_the_list():
    line = layers()
    assert set(line) == {path.name for path in ROOT.iterdir() if path.name != "__pycache__"}
    wrong = [
        (source, target)
        for source, target in imports()
        if line[target[0]] < line[source[0]]
        or (source[0] in ("kinds", "cluster", "host") and target[0] != "common")
        or (source[0] == "reconcile" and target[0] == "kinds" and target[1] in ("substrate", "fluid", "nvidia"))
    ]
    assert wrong == []
