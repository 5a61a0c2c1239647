# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from ..modules.node_drain import MODULE
from ..plugin_utils.action import ClusterAction


class ActionModule(ClusterAction):
    module = MODULE
