# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
name: without_values
short_description: Mask a Helm release's values in a text
version_added: 0.2.0
description:
  - Helm's errors can quote whole objects, and any value may be a credential. This masks each text among the values,
    also where it is quoted or in base64.
author: The warmpool.k8s maintainers (@warmpool)
positional: values, namespace
options:
  _input:
    description: The text.
    type: str
    required: true
  values:
    description: The release's values.
    type: dict
    required: true
  namespace:
    description: The release's namespace, which stays readable even if it is among the values.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Show an error without the token
  ansible.builtin.debug:
    msg: "{{ 'cannot use s3cr3t' | warmpool.k8s.without_values({'token': 's3cr3t'}, 'fluid-system') }}"
"""

RETURN = r"""
_value:
  description: The masked text.
  type: str
"""

from typing import Callable

from ..module_utils.charts.values import without_values


class FilterModule:
    def filters(self) -> dict[str, Callable[..., str]]:
        return {"without_values": without_values}
