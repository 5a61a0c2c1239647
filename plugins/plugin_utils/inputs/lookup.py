"""What the collection's lookups share."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from ...module_utils.common.errors import Failure
from .variables import Variables


class VariablesLookup(LookupBase):
    def run(self, terms: list[Any], variables: dict[str, Any], **options: Any) -> list[Any]:
        try:
            return self.find(terms, Variables(self._templar, variables), **options)
        except Failure as failure:
            raise AnsibleLookupError(failure.msg) from None

    def find(self, terms: list[Any], variables: Variables, **options: Any) -> list[Any]:
        raise NotImplementedError
