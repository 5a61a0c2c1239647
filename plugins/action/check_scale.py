from __future__ import annotations

from ..modules.check_scale import MODULE
from ..plugin_utils.action import ClusterAction


class ActionModule(ClusterAction):
    module = MODULE
