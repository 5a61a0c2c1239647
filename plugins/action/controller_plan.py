"""Before anything is planned, look for the collection that carries the plan out, and for charts beside the playbook."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils.charts.helm import is_local
from ..module_utils.common.errors import Failure
from ..module_utils.common.model import Params, Result
from ..module_utils.common.values import dig
from ..modules.controller_plan import MODULE
from ..plugin_utils.action import ClusterAction


class ActionModule(ClusterAction):
    module = MODULE

    def perform(self, params: Params) -> Result:
        if not self._shared_loader_obj.module_loader.has_plugin("kubernetes.core.helm"):
            raise Failure(
                "NotInstalled",
                "Installing controllers needs the collection kubernetes.core, and Helm 3.13 or later. "
                "Run: ansible-galaxy collection install kubernetes.core",
            )
        releases = {system: self._with_chart_found(entry) for system, entry in params["releases"].items()}
        return self.dispatch({**params, "releases": releases})

    def _with_chart_found(self, entry: Any) -> Any:
        chart = dig(entry, "chart")
        if chart and isinstance(chart, str) and is_local(chart):
            with suppress(AnsibleError):  # The module then looks in the current folder, and says so if it fails.
                return {**entry, "chart": str(self._find_needle("files", chart))}
        return entry
