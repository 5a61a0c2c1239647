"""The reasons that failures, findings and causes can have, read from the source."""

import ast
import re
from pathlib import Path

PLUGINS = Path(__file__).resolve().parents[2] / "plugins"
_REASON = re.compile(r"[A-Z]\w*[a-z]\w*")


def nodes():
    return [node for path in sorted(PLUGINS.rglob("*.py")) for node in ast.walk(ast.parse(path.read_text()))]


def reasons(nodes):
    """Each word that is given for a parameter, or assigned to a name, called `reason`."""
    positions = {"_Stopped": 0}  # An exception that names no parameters.
    for node in nodes:
        if places := [place for place, name in enumerate(_parameters(node)) if name.endswith("reason")]:
            positions[node.name] = places[0]
    assigned = [pair for node in nodes for pair in _assignments(node)]
    constants = {name: value for name, value in assigned if name.isupper()}
    sources = [value for name, value in assigned if re.fullmatch(r"_?reasons?|\w+_reason", name.lower())]
    for node in nodes:
        if isinstance(node, ast.FunctionDef) and node.name.endswith("reason"):
            sources += [inner.value for inner in ast.walk(node) if isinstance(inner, ast.Return)]
        elif isinstance(node, ast.Call):
            sources += [keyword.value for keyword in node.keywords if keyword.arg == "reason"]
            called = ast.unparse(node.func).rpartition(".")[2]
            sources += node.args[positions[called] :][:1] if called in positions else ()
    return {word for source in sources for word in _words(source, constants) if _REASON.fullmatch(word)}


def _parameters(node):
    if isinstance(node, ast.FunctionDef):
        return [argument.arg for argument in node.args.args if argument.arg not in ("self", "cls")]
    if not isinstance(node, ast.ClassDef):
        return []
    constructors = [item for item in node.body if getattr(item, "name", "") == "__init__"]
    fields = [item.target.id for item in node.body if isinstance(item, ast.AnnAssign)]
    return _parameters(constructors[0]) if constructors else fields


def _assignments(node):
    if isinstance(node, (ast.Assign, ast.AnnAssign)):
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        both_tuples = isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple)
        for name, value in zip(target.elts, node.value.elts) if both_tuples else [(target, node.value)]:
            yield ast.unparse(name).rpartition(".")[2], value


def _words(node, constants):
    """The texts that an expression can have as its value."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return [node.value]
    parts = []
    if isinstance(node, ast.Name):
        parts = [constants.get(node.id)]
    elif isinstance(node, ast.IfExp):
        parts = [node.body, node.orelse]
    elif isinstance(node, (ast.BoolOp, ast.Dict)):
        parts = node.values
    elif isinstance(node, ast.Subscript):
        parts = [node.value]
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "get":
        parts = [node.func.value, *node.args[1:]]
    return [word for part in parts for word in _words(part, constants)]
