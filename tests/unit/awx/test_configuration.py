"""examples/awx as data: it holds together, and asks only for what the roles take."""

import re
import subprocess

import pytest
from ansible_collections.warmpool.k8s.plugins.plugin_utils.inputs import described
from ansible_collections.warmpool.k8s.tests.support.awx import (
    CHECKOUT,
    CONFIG,
    TEMPLATES,
    WORKFLOW,
    questions,
    workflow_steps,
)

HOST_ROLES = [("gvisor_host", "main"), ("microvm_host", "main"), ("gpu_host", "main"), ("node_labels", "main")]
#: The entry points whose variables each playbook takes.
ENTRY_POINTS = {
    "validate": [("workloads", "main")],
    "crds": [("crds", "main")],
    "hosts": HOST_ROLES,
    "workloads": [("workloads", "main")],
    "site": [("crds", "main"), *HOST_ROLES, ("workloads", "main"), ("report", "main")],
    "status": [("report", "main")],
    "export": [("workloads", "export")],
    "scale": [("workloads", "scale")],
    "teardown": [("workloads", "teardown")],
}
#: The types of option that can take each type of answer.
OPTION_TYPES = {
    "text": {"str", "list"},
    "textarea": {"str", "raw"},
    "integer": {"int"},
    "multiplechoice": {"bool", "str"},
    "multiselect": {"list"},
}


def playbook_of(template):
    return template["playbook"].removeprefix("playbooks/").removesuffix(".yml")


def options_fed_by(variable, playbook):
    """The role options that are this variable, or whose default reads it."""
    for role, entry_point in ENTRY_POINTS[playbook]:
        yield from (
            item.spec
            for item in described.role(role).entry_points[entry_point]
            if variable in (item.name, item.fallback)
        )


def test_every_playbook_has_a_template():
    playbooks = {path.stem for path in (CHECKOUT / "playbooks").glob("*.yml")}
    assert {playbook_of(template) for template in TEMPLATES.values()} == playbooks == ENTRY_POINTS.keys()


@pytest.mark.parametrize("playbook", ENTRY_POINTS)
def test_awx_lists_the_playbook_and_it_has_tags_and_no_prompt(playbook):
    text = (CHECKOUT / f"playbooks/{playbook}.yml").read_text()
    assert re.search(r"^\s*-?\s*(hosts|import_playbook):", text, re.MULTILINE)
    assert "tags:" in text
    assert not re.search(r"vars_prompt|\bpause:", text)


@pytest.mark.parametrize(
    ("name", "variable"), [(name, variable) for name, template in TEMPLATES.items() for variable in questions(template)]
)
def test_each_question_feeds_an_option_of_a_role(name, variable):
    question = questions(TEMPLATES[name])[variable]
    assert {"type", "question_name", "variable", "required"} <= question.keys()
    options = list(options_fed_by(variable, playbook_of(TEMPLATES[name])))
    assert options
    for option in options:
        assert option["type"] in OPTION_TYPES[question["type"]]
        allowed = ["false", "true"] if option["type"] == "bool" else option.get("choices")
        assert question.get("choices") == allowed
        assert not allowed or {*question["default"].split("\n")} <= {*allowed}


def test_the_workflow_runs_in_order_and_needs_no_answer_that_it_lacks():
    steps = list(workflow_steps())
    assert [step["identifier"] for step in steps] == ["validate", "approval", "crds", "hosts", "workloads", "status"]
    templates = [TEMPLATES[step["unified_job_template"]] for step in steps if "approval_node" not in step]
    asked = {variable: question for template in templates for variable, question in questions(template).items()}
    assert questions(WORKFLOW).items() <= asked.items()
    assert all("default" in question for question in asked.values() if question["required"])


def test_templates_refer_only_to_what_is_defined():
    def names(key):
        return {item["name"] for item in CONFIG[f"controller_{key}"]}

    for template in TEMPLATES.values():
        assert template["project"] in names("projects")
        assert template["inventory"] in names("inventories")
        assert template["execution_environment"] in names("execution_environments")
        assert {*template["credentials"]} <= names("credentials")


def test_ansible_builder_accepts_the_execution_environment(tmp_path):
    definition = CHECKOUT / "examples/awx/execution-environment.yml"
    subprocess.run(["ansible-builder", "create", "--file", definition, "--context", tmp_path], check=True)
    assert (tmp_path / "_build/requirements.txt").read_text() == (CHECKOUT / "requirements.txt").read_text()


def test_ansible_builder_finds_the_collections_requirements(tmp_path):
    folder = tmp_path / "ansible_collections/warmpool/k8s"
    folder.mkdir(parents=True)
    for name in ("galaxy.yml", "meta", "requirements.txt"):
        (folder / name).symlink_to(CHECKOUT / name)
    found = subprocess.run(["ansible-builder", "introspect", tmp_path], check=True, capture_output=True, text=True)
    assert all(package in found.stdout for package in ("kubernetes", "jsonschema", "cel-expr-python"))
