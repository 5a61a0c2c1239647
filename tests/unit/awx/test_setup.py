"""examples/awx/setup.yml, against the options of the real awx.awx modules."""

import json
import re
import shutil
from pathlib import Path

import pytest
from ansible_collections.warmpool.k8s.tests.support.awx import CHECKOUT, TEMPLATES
from ansible_collections.warmpool.k8s.tests.support.other_collections import collection_path
from ansible_collections.warmpool.k8s.tests.support.playing import ansible_playbook

SETUP = CHECKOUT / "examples/awx/setup.yml"
SECRETS = {
    "warmpool rollout": "cluster_url cluster_ca cluster_read_only_token cluster_deploy_token cluster_admin_token",
    "warmpool staging to production": "read_only_kubeconfig deploy_kubeconfig admin_kubeconfig",
}
BUILT_IN = ("Machine", "OpenShift or Kubernetes API Bearer Token")
#: The module that creates what each option names.
REFERENCES = {
    **{name: name for name in ("credential_type", "execution_environment", "inventory", "project")},
    "credentials": "credential",
    "source_project": "project",
    "success_nodes": "workflow_job_template_node",
    "unified_job_template": "job_template",
    "workflow_job_template": "workflow_job_template",
}


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("collections")
    shutil.copytree(collection_path("awx.awx", "ansible==11.1.0"), folder, dirs_exist_ok=True)  # It has 24.6.1.
    actions = folder / "ansible_collections/awx/awx/plugins/action"
    actions.mkdir()
    for name in re.findall(r"awx\.awx\.(\w+):", SETUP.read_text()):
        shutil.copy(Path(__file__).with_name("check_arguments.py"), actions / f"{name}.py")
    return {"ANSIBLE_COLLECTIONS_PATH": str(folder)}


@pytest.mark.parametrize("workflow", SECRETS)
def test_each_call_suits_its_module_and_names_only_what_exists(environment, workflow, tmp_path):
    secrets = dict.fromkeys([*SECRETS[workflow].split(), "hosts_user", "hosts_private_key"], "s3cret")
    played = ansible_playbook(tmp_path, SETUP, "-e", json.dumps(secrets), environment=environment)
    assert "s3cret" not in played.output

    made = {("credential_type", name): {} for name in BUILT_IN}
    for call in (call for result in played for call in result.get("results", [result]) if "module" in call):
        arguments = call["arguments"]
        for option in arguments.keys() & REFERENCES.keys():
            names = arguments[option] if isinstance(arguments[option], list) else [arguments[option]]
            assert {(REFERENCES[option], name) for name in names} <= made.keys(), arguments
        if "limit" in arguments:
            assert made["job_template", arguments["unified_job_template"]]["ask_limit_on_launch"]
        made[call["module"], arguments.get("name") or arguments["identifier"]] = arguments

    assert {name for module, name in made if module == "workflow_job_template"} == {workflow}
    assert {name for module, name in made if module == "job_template"} == TEMPLATES.keys()
    assert made["organization", "Default"]["galaxy_credentials"] == ["Ansible Galaxy"]
    assert (CHECKOUT / made["inventory_source", "warmpool"]["source_path"]).exists()
