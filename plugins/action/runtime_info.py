from __future__ import annotations

from ..modules.runtime_info import MODULE
from ..plugin_utils.action import ClusterAction


class ActionModule(ClusterAction):
    module = MODULE
