from __future__ import annotations

from ..modules.dataset_info import MODULE
from ..plugin_utils.action import ClusterAction


class ActionModule(ClusterAction):
    module = MODULE
