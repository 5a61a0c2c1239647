"""An action that holds a task against the real awx.awx module's own argument spec, and calls no server."""

from importlib import import_module

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.plugins.action import ActionBase


class _Declared(Exception):
    pass


def _intercept(argument_spec, supports_check_mode=None, **constraints):
    raise _Declared(ArgumentSpecValidator(argument_spec, **constraints))


class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        name = self._task.action.rpartition(".")[2]
        module = import_module(f"ansible_collections.awx.awx.plugins.modules.{name}")
        module.ControllerAPIModule = _intercept
        try:
            module.main()
        except _Declared as declared:
            errors = declared.args[0].validate(dict(self._task.args)).error_messages
        return {"failed": bool(errors), "msg": errors, "module": name, "arguments": dict(self._task.args)}
