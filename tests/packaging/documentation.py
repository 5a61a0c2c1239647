"""The modules' and roles' documentation as ansible-doc shows it, and the modules' real options."""

import json
import subprocess
from functools import cache
from unittest import mock

from ansible.module_utils.basic import AnsibleModule
from ansible_collections.warmpool.k8s.tests.packaging.commands import CHECKOUT

PREFIX = "warmpool.k8s."
MODULE_PACKAGE = "ansible_collections.warmpool.k8s.plugins.modules"
MODULES = sorted(path.stem for path in (CHECKOUT / "plugins/modules").glob("*.py"))
ROLES = sorted(path.name for path in (CHECKOUT / "roles").iterdir())


@cache
def documented(plugin_type):
    """By short name."""
    command = ["ansible-doc", "--json", "--type", plugin_type]
    names = [PREFIX + name for name in {"module": MODULES, "role": ROLES}.get(plugin_type, ())]
    found = _json(*command, *(names or _json(*command, "--list", PREFIX.rstrip("."))))
    return {name.removeprefix(PREFIX): docs for name, docs in found.items()}


def _json(*command):
    done = subprocess.run(command, input="", text=True, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert "[WARNING]" not in done.stderr
    return json.loads(done.stdout)


class _StartedError(Exception):
    pass


@cache
def declared(module):
    """What the module, run as a program, hands to AnsibleModule: argument_spec, supports_check_mode, constraints."""

    def stop(_self, argument_spec, **settings):
        raise _StartedError({"argument_spec": argument_spec, **settings})

    with mock.patch.object(AnsibleModule, "__init__", stop):
        try:
            path = CHECKOUT / f"plugins/modules/{module}.py"
            exec(compile(path.read_text(), path, "exec"), {"__name__": "__main__", "__package__": MODULE_PACKAGE})
        except _StartedError as started:
            return started.args[0]
    raise AssertionError(f"{module} made no AnsibleModule")


CLUSTER_MODULES = [module for module in MODULES if "kubeconfig" in declared(module)["argument_spec"]]
