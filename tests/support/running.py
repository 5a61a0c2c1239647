"""Calls a module's logic in the test's own process: fast, and without the action plugin."""

import json
from importlib import import_module

from ...plugins.module_utils.common.errors import Failure
from ...plugins.module_utils.entry.task import Task


def execute(name, options, check=False, diff=False, environ=None, progress=None):
    """The result, failed or not. Progress lines are appended to the list `progress`."""
    module = import_module(f"...plugins.modules.{name}", __package__).MODULE
    try:
        params = module.parse(json.loads(json.dumps(options)))
    except Failure as failure:
        return failure.as_result()
    lines = [] if progress is None else progress
    result = module.execute(Task(params, check_mode=check, diff=diff, environ=environ or {}, display=lines.append))
    return json.loads(json.dumps(result))


class Runner:
    """`runner("workerpool", name=...)` must succeed, and `runner.fails(...)` must fail."""

    def __init__(self, kubeconfig):
        self.kubeconfig = str(kubeconfig)
        self.progress = []

    def attempt(self, module, /, check=False, diff=False, **options):
        options["kubeconfig"] = str(options.get("kubeconfig", self.kubeconfig))
        return execute(module, options, check, diff, progress=self.progress)

    def __call__(self, module, /, **options):
        result = self.attempt(module, **options)
        assert not result.get("failed"), result["msg"]
        return result

    def fails(self, module, /, **options):
        result = self.attempt(module, **options)
        assert result.get("failed"), result
        assert '{"' not in result["msg"], "a message must hold no raw JSON"
        assert {"causes", "readiness"} <= result.keys(), "a rescue reads both, whatever went wrong"
        return result
