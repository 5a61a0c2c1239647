"""Runs a cluster module in the controller's worker, or ships it where that would not be the same."""

from __future__ import annotations

import json
import os
import signal
import sys
from collections.abc import Mapping
from datetime import date
from typing import Any, ClassVar

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils.cluster.auth import SECRET_VARIABLES, with_secret_variables
from ..module_utils.cluster.paths import PLAYBOOK_FOLDER, START_FOLDER
from ..module_utils.common.errors import Failure
from ..module_utils.common.interruption import Interrupted, interruptible, parent_is_dead
from ..module_utils.common.model import ArgSpec, Params, Result
from ..module_utils.entry.module import ClusterModule
from ..module_utils.entry.task import Task
from ..module_utils.kinds.registry import OPTION_LISTS
from .inputs.task import TaskInputs
from .inputs.variables import without_templates

#: Options that may hold thousands of objects, in which Ansible's own handling of each value shows.
_BULKY = {"definitions", "definition", "nodes", *OPTION_LISTS}


class ClusterAction(ActionBase):
    """Each module has a file in plugins/action that names it here.

    Ansible imports those files before it forks, so a task pays nothing for what they import.
    """

    module: ClassVar[ClusterModule]

    _supports_check_mode = True
    _supports_async = True

    @classmethod
    def finalize_task_arg(cls, name: str, value: Any, templar: Any, context: Any) -> Any:
        """From ansible-core 2.19, which asks here, templating 500 manifests takes longer than applying them."""
        plain = without_templates(value, templar.available_variables) if name in _BULKY else None
        return super().finalize_task_arg(name, value, templar, context) if plain is None else plain

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        self._task_vars = task_vars or {}
        super().run(tmp, task_vars)
        self.inputs = TaskInputs(self._templar, self._task_vars, self._task)
        return self.inputs.with_warnings(self._run())

    def _run(self) -> Result:
        try:
            given = self.inputs.with_role_options(self._task.args, self.module.argument_spec)
            args = json.loads(json.dumps(given, default=_plain))
            if not (self._task.until or self._task.retries):  # Ansible sends the options back with the result.
                self._task.args = {name: value for name, value in self._task.args.items() if name not in _BULKY}
            with interruptible(parent_is_dead):
                return self.perform(self.module.parse(args))
        except Failure as failure:
            return failure.as_result()
        except Interrupted as interruption:
            # Now for Ansible's own handler, which passes the signal on to a shipped module or to its ssh.
            signal.raise_signal(interruption.signal_number)
            raise
        finally:
            if not self._task.async_val:
                self._remove_tmp_path(self._connection._shell.tmpdir)

    def perform(self, params: Params) -> Result:
        """Override this to do work on the controller, such as reading files, around `dispatch`."""
        return self.dispatch(params)

    def dispatch(self, params: Params) -> Result:
        """Run the module's logic with `params`, on whichever side it belongs."""
        if self._must_ship():
            return self._ship(with_secret_variables(params, self._environment()))
        task = Task(
            self.inputs.with_cluster(params, self._environment()),
            check_mode=bool(self._task.check_mode),
            diff=bool(self._task.diff),
            environ={**os.environ, **self._environment()},
            display=self._progress,
        )
        return self.module.execute(task)

    def _environment(self) -> dict[str, str]:
        variables: dict[str, Any] = {}
        super()._compute_environment_string(variables)
        if self._connection.transport == "local":
            variables |= {START_FOLDER: os.getcwd(), PLAYBOOK_FOLDER: os.path.abspath(self._loader.get_basedir())}
        return {name: str(value) for name, value in {**self.inputs.environment, **variables}.items()}

    def _compute_environment_string(self, raw_environment_out: dict[str, str] | None = None) -> str:
        """Ansible prints a shipped module's command line at -vvv, so credentials travel as options instead."""
        variables = {
            name: value for name, value in self._environment().items() if not (value and name in SECRET_VARIABLES)
        }
        if raw_environment_out is not None:
            raw_environment_out.update(variables)
        return str(self._connection._shell.env_prefix(**variables))

    def _must_ship(self) -> bool:
        local = self._connection.transport == "local"
        return not local or bool(self._task.async_val or self._connection.become) or self._has_other_interpreter()

    def _has_other_interpreter(self) -> bool:
        variables = self._task_vars
        if self._task.delegate_to:
            variables = variables.get("ansible_delegated_vars", {}).get(self._task.delegate_to, {})
        named = str(self._templar.template(variables.get("ansible_python_interpreter", "auto")))
        # Links are not followed: two virtual environments share one binary and differ in their packages.
        same_folder = os.path.dirname(named) == os.path.dirname(sys.executable)
        return not (named.startswith("auto") or (same_folder and _same_file(named, sys.executable)))

    def _ship(self, params: Params) -> Result:
        params = self.inputs.with_cluster(params, self._environment())
        result: Result = self._execute_module(
            module_name=self._task.resolved_action,
            module_args=_given(params, self.module.argument_spec),
            task_vars=self._task_vars,
            wrap_async=bool(self._task.async_val) and not self._connection.has_native_async,
        )
        result.pop("invocation", None)
        return result

    def _progress(self, line: str) -> None:
        if not self._task.no_log:
            Display().display(self.inputs.labelled(line))


def _given(params: Params, spec: ArgSpec) -> Result:
    """Each option by its own name alone: Ansible warns of one that is also there by an alias."""
    given = {key: value for key, value in params.items() if key in spec and value is not None}
    for key, value in given.items():
        if inner := spec[key].get("options"):
            given[key] = [_given(item, inner) for item in value] if isinstance(value, list) else _given(value, inner)
    return given


def _same_file(one: str, other: str) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)


def _plain(value: object) -> object:
    """What a shipped module would get for a value that JSON lacks, such as a YAML date or an inline vault."""
    if isinstance(value, date):
        return value.isoformat()
    return dict(value) if isinstance(value, Mapping) else str(value)
