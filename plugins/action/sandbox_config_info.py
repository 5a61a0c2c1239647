from __future__ import annotations

from ..modules.sandbox_config_info import MODULE
from ..plugin_utils.action import ClusterAction


class ActionModule(ClusterAction):
    module = MODULE
