from __future__ import annotations

from ..module_utils.common.documents import pack
from ..module_utils.common.model import Params, Result
from ..modules.capacity_info import MODULE
from ..plugin_utils.action import ClusterAction
from ..plugin_utils.sources import load_documents


class ActionModule(ClusterAction):
    module = MODULE

    def perform(self, params: Params) -> Result:
        # Other documents may be Secrets, which have no need to travel.
        pools = [item for item in load_documents(self, params) if item.manifest.get("kind") == "WorkerPool"]
        definitions = [pack(document.manifest, document.origin) for document in pools]
        return self.dispatch({**params, "definitions": definitions or None, "src": None})
