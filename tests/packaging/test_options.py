"""What the documentation says of options is what the code does."""

import pytest
import yaml
from ansible_collections.warmpool.k8s.tests.packaging.commands import CHECKOUT
from ansible_collections.warmpool.k8s.tests.packaging.documentation import (
    CLUSTER_MODULES,
    MODULES,
    ROLES,
    declared,
    documented,
)


def flattened(options, prefix=""):
    found = {}
    for name, option in options.items():
        found[prefix + name] = {
            "type": option.get("type", "str"),
            "elements": option.get("elements"),
            "required": option.get("required", False),
            "default": option.get("default"),
            "choices": set(option.get("choices", ())),
            "aliases": set(option.get("aliases", ())),
        }
        found |= flattened(option.get("options") or option.get("suboptions") or {}, f"{prefix}{name}.")
    return found


@pytest.mark.parametrize("module", MODULES)
def test_documented_options_are_the_real_ones(module):
    docs = documented("module")[module]
    assert flattened(docs["doc"].get("options", {})) == flattened(declared(module)["argument_spec"])
    assert docs["examples"].strip()


@pytest.mark.parametrize("module", MODULES)
def test_check_mode_is_documented_as_it_is(module):
    support = documented("module")[module]["doc"]["attributes"]["check_mode"]["support"]
    assert (support != "none") == declared(module).get("supports_check_mode", False)


def test_the_action_group_holds_the_modules_that_connect_to_a_cluster():
    group = yaml.safe_load((CHECKOUT / "meta/runtime.yml").read_text())["action_groups"]["cluster"]
    assert sorted(name for name in group if isinstance(name, str)) == CLUSTER_MODULES
    assert [module for module in CLUSTER_MODULES if not (CHECKOUT / f"plugins/action/{module}.py").exists()] == []


@pytest.mark.parametrize("role", ROLES)
def test_a_role_documents_each_of_its_defaults(role):
    path = CHECKOUT / "roles" / role / "defaults/main.yml"
    defaults = yaml.safe_load(path.read_text()) if path.exists() else {}
    entry_points = documented("role")[role]["entry_points"].values()
    options = {name: option for entry in entry_points for name, option in entry.get("options", {}).items()}
    assert sorted(set(defaults) - set(options)) == []
    literal = {name: value for name, value in defaults.items() if "{{" not in str(value) and "default" in options[name]}
    assert {name: options[name]["default"] for name in literal} == literal
