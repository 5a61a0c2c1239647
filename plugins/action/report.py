from __future__ import annotations

import re

from ansible.utils.color import stringc

from ..module_utils.common.model import Params, Result
from ..modules.report import MODULE
from ..plugin_utils.action import ClusterAction

_COLORS = {
    "ready": "green",
    "READY": "green",
    "pending": "yellow",
    "Warning": "yellow",
    "failed": "red",
    "NOT READY": "red",
}
_LEADING_WORD = re.compile(f"^({'|'.join(_COLORS)})\\b", re.MULTILINE)


class ActionModule(ClusterAction):
    module = MODULE

    def perform(self, params: Params) -> Result:
        """The table is printed here because a callback would show it as JSON."""
        result = self.dispatch(params)
        if params["show"] and "table" in result:
            text = "\n".join([*result["table"], *([f"Page: {result['html']}"] if "html" in result else [])])
            self._progress(_LEADING_WORD.sub(lambda word: stringc(word[0], _COLORS[word[0]]), text))
        return result
