# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: input
short_description: Read a variable that may be unset, without hiding a mistake in it
version_added: 0.2.0
description:
  - The filter C(default) also answers for a variable whose value holds an undefined one. This lookup fails then, and
    names it.
  - A variable that is null or blank counts as unset. A blank extra variable, such as an unanswered question of a
    survey, gives way to the inventory's value.
author:
  - The warmpool.k8s maintainers (@warmpool)
options:
  _terms:
    description: The variable's name.
    type: list
    elements: str
    required: true
  default:
    description: The value of an unset variable.
    type: raw
"""

EXAMPLES = r"""
- name: Wait as long as the inventory says
  warmpool.k8s.wait:
    resources:
      - {kind: WorkerPool, name: agents}
    wait_timeout: "{{ lookup('warmpool.k8s.input', 'warmpool_wait_timeout', default=300) }}"
"""

RETURN = r"""
_raw:
  description: The variable's value.
  type: raw
"""

from typing import Any

from ..plugin_utils.inputs.lookup import VariablesLookup
from ..plugin_utils.inputs.variables import Variables


class LookupModule(VariablesLookup):
    def find(self, terms: list[Any], variables: Variables, **options: Any) -> list[Any]:
        return [options.get("default") if value is None else value for value in map(variables.get, terms)]
