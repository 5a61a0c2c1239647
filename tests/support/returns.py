"""Hold real results against the modules' RETURN blocks."""

import re
from functools import cache
from importlib import import_module

import yaml

ANSIBLES_OWN = {"changed", "failed", "msg", "diff", "warnings", "deprecations", "invocation", "exception"}
# AnsibleModule adds these to any result whose `path` is a file.
OF_A_FILE = {"uid", "gid", "owner", "group", "mode", "size", "state", "secontext"}
TYPES = {"str": str, "path": str, "int": int, "float": (int, float), "bool": bool, "list": list, "dict": dict}


@cache
def documented_returns(module):
    return yaml.safe_load(import_module(f"...plugins.modules.{module}", __package__).RETURN)


def faults(module, results):
    """Values that are undocumented or of another type, and documented ones that these results should have shown."""
    docs = documented_returns(module)
    added = ANSIBLES_OWN | (OF_A_FILE if "path" in docs else set())
    added |= {"causes"} - docs.keys()  # Every failure has it, as the notes of the connection fragment say.
    own = [{key: result[key] for key in result.keys() - added if key[0] != "_"} for result in results]
    for result in own:
        if "failure" in result and "readiness" not in docs:  # The same, but a success must document it.
            result.pop("readiness", None)
    return sorted(set(_compare(docs, own, f"{module}: ")))


def _compare(docs, mappings, prefix, prose=""):
    """`prose` is the parent's description, which may name some of the keys in place of `contains`."""
    named = set(re.findall(r"C\((\w+)\)", prose))
    for name in {name for mapping in mappings for name in mapping} - docs.keys() - named:
        yield f"{prefix}{name} is not documented"
    for name, doc in docs.items():
        values = [mapping[name] for mapping in mappings if mapping.get(name) is not None]
        returned = doc.get("returned", "always")
        if returned == "always" and not all(name in mapping for mapping in mappings):
            yield f"{prefix}{name} is documented as always returned"
        if not returned.startswith(("when", "on a ")) and not any(name in mapping for mapping in mappings):
            yield f"{prefix}{name} was never returned"
        if not all(isinstance(value, TYPES.get(doc["type"], object)) for value in values):
            yield f"{prefix}{name} is no {doc['type']}"
            continue
        members = [item for value in values for item in value] if doc["type"] == "list" else values
        if not all(isinstance(item, TYPES.get(doc.get("elements"), object)) for item in members):
            yield f"{prefix}{name} is no list of {doc['elements']}"
        elif "contains" in doc and members:
            yield from _compare(doc["contains"], members, f"{prefix}{name}.", str(doc["description"]))


def by_module(played):
    """The results of a playbook whose tasks are named "What it does [MODULE]"."""
    results = {}
    for record in played.records:
        if named := re.search(r"\[(\w+)\]$", record["task"]):
            results.setdefault(named[1], []).append(record["result"])
    return results
