"""Evaluate the variables on the controller. The module runs only to ask the cluster."""

from __future__ import annotations

from ..module_utils.common.errors import Failure
from ..module_utils.common.model import Params, Result
from ..modules.check_inputs import MODULE
from ..plugin_utils.action import ClusterAction
from ..plugin_utils.inputs import described
from ..plugin_utils.inputs.near_misses import near_misses, reason_to_refuse
from ..plugin_utils.inputs.role_options import read


class ActionModule(ClusterAction):
    module = MODULE

    def perform(self, params: Params) -> Result:
        roles = [described.role(name) for name in params["roles"]]
        # The roles have not started, and a user's variable may refer to one of their defaults.
        defaults = {name: value for role in roles for name, value in role.defaults.items()}
        variables = self.inputs.variables.with_defaults(defaults)
        for role in roles:
            for variable in role.variables:
                read(variables, variable)
        for name in params["variables"]:
            variables.get(name)
        misses = near_misses(variables)
        if misses and params["disruptive"]:
            raise Failure("Disruptive", f"Nothing was deleted or disrupted, because {reason_to_refuse(misses)}.")
        result: Result = self.dispatch(params) if params["connect"] else {"changed": False}
        warnings = [*(miss.warning for miss in misses), *result.get("warnings", ())]
        return {**result, "near_misses": dict(misses), "warnings": warnings}
