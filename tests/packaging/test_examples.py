"""Every example is held against the product: Ansible's parser, the real options, and the offline validator."""

import re
from functools import cache

import jinja2
import pytest
import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.warmpool.k8s.plugins.module_utils.kinds.registry import OPTION_LISTS
from ansible_collections.warmpool.k8s.tests.packaging import examples
from ansible_collections.warmpool.k8s.tests.packaging.commands import CHECKOUT
from ansible_collections.warmpool.k8s.tests.packaging.documentation import MODULES, PREFIX, ROLES, declared, documented
from ansible_collections.warmpool.k8s.tests.support import returns
from ansible_collections.warmpool.k8s.tests.support.playing import ansible_playbook, play_tasks

EXAMPLES = examples.collect()
LIST_OF = {
    "workerpool": "pools",
    "sandbox_config": "sandbox_configs",
    "dataset": "datasets",
    "runtime": "runtimes",
    "compute_domain": "compute_domains",
}
NAMES = {"cluster", *ROLES, *(path.stem for path in [*CHECKOUT.glob("playbooks/*"), *CHECKOUT.glob("plugins/*/*.py")])}
CONSTRAINTS = ("mutually_exclusive", "required_together", "required_one_of", "required_if", "required_by")


def is_templated(value):
    return "{{" in str(value)


def relaxed(spec, options):
    """`spec` with any value allowed where `options` has a template, whose value only a run knows."""
    spec = dict(spec)
    for name, rules in spec.items():
        value = next((options[key] for key in (name, *rules.get("aliases", ())) if key in options), None)
        if is_templated(value):
            spec[name] = {"type": "raw", "aliases": rules.get("aliases", [])}
    return spec


def option_faults(spec, options, **constraints):
    return ArgumentSpecValidator(relaxed(spec, options), **constraints).validate(options).error_messages


@cache
def product_text():
    folders = ("roles", "playbooks", "meta")
    return "".join(path.read_text() for folder in folders for path in (CHECKOUT / folder).rglob("*.yml"))


@cache
def role_options():
    entry_points = [entry for role in documented("role").values() for entry in role["entry_points"].values()]
    return {name: rules for entry in entry_points for name, rules in entry.get("options", {}).items()}


def variable_faults(name, value):
    if name in role_options():
        rules = {key: item for key, item in role_options()[name].items() if key != "default"}
        return option_faults({name: rules}, {name: value})
    is_read = re.search(rf"\b{name}\b", product_text())
    return [f"no role or playbook reads {name}"] if examples.is_our_variable(name) and not is_read else []


def contains(whole, part):
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(key in whole and contains(whole[key], part[key]) for key in part)
    if isinstance(part, list) and isinstance(whole, list):
        return all(any(contains(candidate, item) for candidate in whole) for item in part)
    return whole == part


def subtrees(value):
    yield value
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from subtrees(child)


def is_accounted_for(document):
    """A sample of a result, some options of a module, a way to install us, or an excerpt of a file that tests use."""
    if isinstance(document, dict):
        if all(is_templated(value) and PREFIX in str(value) for value in document.values()):
            return True  # Uses of our filters, whose names and syntax are checked with all other templates.
        for module in MODULES:
            spec = {name: rules | {"required": False} for name, rules in declared(module)["argument_spec"].items()}
            if document.keys() <= returns.documented_returns(module).keys() | returns.ANSIBLES_OWN:
                return True
            if not option_faults(spec, document):
                return True
        if document.keys() == {"collections"}:
            return all(
                isinstance(item, str) or item.keys() <= {"name", "source", "type", "version"}
                for item in document["collections"]
            )
    files = [path for folder in ("examples", "collections", "meta") for path in (CHECKOUT / folder).rglob("*.y*ml")]
    texts = [path.read_text().replace("!unsafe ", "") for path in files]
    return any(contains(tree, document) for text in texts for tree in subtrees(list(yaml.safe_load_all(text))))


@pytest.mark.parametrize("place", EXAMPLES)
def test_names_and_options(place):
    text = EXAMPLES[place]
    parts = examples.take_apart(text)
    faults = [
        f"{document} is nothing that can be checked" for document in parts.others if not is_accounted_for(document)
    ]
    for module, options in parts.calls:
        constraints = {key: value for key, value in declared(module).items() if key in CONSTRAINTS}
        if not isinstance(options, str):
            faults += option_faults(declared(module)["argument_spec"], options, **constraints)
    for name, value in parts.variables.items():
        faults += variable_faults(name, value)
    for source in parts.inventory_sources:
        known = documented("inventory")[source["plugin"].removeprefix(PREFIX)]["doc"]["options"]
        faults += [f"the inventory plugin has no option {name}" for name in source if name not in known]
    faults += [f"there is no {PREFIX}{name}" for name in re.findall(r"warmpool\.k8s\.(\w+)", text) if name not in NAMES]
    for value in subtrees(list(yaml.safe_load_all(text))):
        if isinstance(value, str):
            jinja2.Environment().parse(value)
    assert faults == []


def parseable(node):
    """With `meta: noop` for the modules of other collections, which the manual shows to compare."""
    foreign = [key for key in node if re.fullmatch(r"\w+\.\w+\.\w+", key) and not key.startswith((PREFIX, "ansible."))]
    if foreign:
        return {"ansible.builtin.meta": "noop"}
    return {key: [*map(parseable, value)] if key in examples.TASK_LISTS else value for key, value in node.items()}


def test_ansible_parses_every_play_and_task(tmp_path):
    files = []
    for place, text in EXAMPLES.items():
        plays = examples.take_apart(text).plays
        # An import of the reader's own file cannot be followed.
        plays = [play for play in plays if not any("import_playbook" in key and "/" in play[key] for key in play)]
        if plays:
            files.append(tmp_path / (re.sub(r"\W", "-", place) + ".yml"))
            files[-1].write_text(yaml.safe_dump([*map(parseable, plays)], sort_keys=False))
    assert len(files) >= len(MODULES)
    ansible_playbook(tmp_path, "--syntax-check", *files)


def objects_of(parts):
    """The options of `validate` tasks for all the objects that an example describes in full."""
    if parts.manifests:
        yield {"definitions": parts.manifests}
    lists = [{name: parts.variables.get(f"warmpool_{name}") for name in OPTION_LISTS}]
    for module, options in parts.calls:
        if module in LIST_OF and isinstance(options, dict) and options.get("state") != "absent":
            shared = declared("wait")["argument_spec"].keys() | {"wait", "on_failure", "on_busy", "actor_template"}
            own = {name: options[name] for name in options if name not in shared or name == "namespace"}
            lists.append({LIST_OF[module]: [own]})
        elif module in ("apply", "validate", "capacity_info"):
            lists.append({name: options.get(name) for name in (*OPTION_LISTS, "definitions", "definition")})
    for options in lists:
        if known := {name: value for name, value in options.items() if value and not is_templated(value)}:
            yield known


def test_every_object_passes_offline_validation(tmp_path):
    tasks = [
        {"name": place, "warmpool.k8s.validate": options, "ignore_errors": True}
        for place, text in EXAMPLES.items()
        if "# Invalid" not in text
        for options in objects_of(examples.take_apart(text))
    ]
    assert len(tasks) >= len(LIST_OF)
    played = play_tasks(tmp_path, tasks)
    assert [f"{item['task']}: {item['result']['msg']}" for item in played.records if item["result"]["failed"]] == []
