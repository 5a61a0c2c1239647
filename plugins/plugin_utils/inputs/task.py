"""What a cluster task takes from its host's variables."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils.common.model import ArgSpec, Params, Result
from . import clusters
from .role_options import refuse_too_much, role_options
from .variables import Variables


class TaskInputs:
    def __init__(self, templar: Any, task_vars: Mapping[str, Any], task: Any) -> None:
        self.variables = Variables(templar, task_vars, task)
        #: To lay over the job's environment, once `with_cluster` has run.
        self.environment: dict[str, str] = {}
        self._warnings: list[str] = []
        self._prefix = f"[{self.variables.host}] " if clusters.is_cluster(task_vars) else ""

    def with_role_options(self, args: Mapping[str, Any], spec: ArgSpec) -> dict[str, Any]:
        args = dict(args)
        refuse_too_much(args, "The task's options")
        if entry_point := args.pop("role_options", None):
            options, self._warnings = role_options(self.variables, entry_point, spec)
            args.update(options)
        return args

    def with_cluster(self, params: Params, task_environment: Mapping[str, str]) -> Params:
        """Called only by a task that connects, so that one that does not needs no vault password."""
        options, environment = clusters.access(self.variables, params, task_environment)
        self.environment.update(environment)
        return {**params, **options}

    def with_warnings(self, result: Result) -> Result:
        # From ansible-core 2.19, a shipped module's warnings come back as objects.
        texts = [item if isinstance(item, str) else item.event.msg for item in result.get("warnings", ())]
        warnings = [self._prefix + warning for warning in (*self._warnings, *texts)]
        return {**result, "warnings": warnings} if warnings else result

    def labelled(self, text: str) -> str:
        """Clusters print side by side, so each line says whose it is."""
        return "\n".join(self._prefix + line for line in text.split("\n"))
