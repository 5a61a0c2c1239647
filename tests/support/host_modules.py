"""Run a module's main() in this process, with the real AnsibleModule."""

import contextlib
import importlib
import io
import json
from unittest import mock

from ansible.module_utils import basic


def run_module(module_name, /, check=False, **options):
    """The module's result, with a diff. Warnings are plain text, and of this call only."""
    module = importlib.import_module(f"ansible_collections.warmpool.k8s.plugins.modules.{module_name}")
    arguments = {**options, "_ansible_check_mode": check, "_ansible_diff": True}
    encoded = json.dumps({"ANSIBLE_MODULE_ARGS": arguments}, default=str).encode()
    with (
        mock.patch.multiple(basic, _ANSIBLE_ARGS=encoded, _ANSIBLE_PROFILE="legacy", create=True),
        mock.patch.object(basic.AnsibleModule, "log"),
        mock.patch.object(basic.AnsibleModule, "warn") as warn,
        contextlib.redirect_stdout(io.StringIO()) as printed,
        contextlib.suppress(SystemExit),
    ):
        module.main()
    result = json.loads(printed.getvalue())
    result.pop("invocation", None)
    return {"failed": False, **result, "warnings": [call.args[0] for call in warn.call_args_list]}
