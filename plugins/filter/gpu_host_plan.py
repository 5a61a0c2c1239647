# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: gpu_host_plan
short_description: Work out the tasks of gpu_host from its variables and the host's facts
version_added: 0.1.0
description:
  - Internal to the role C(gpu_host). Its input and result may change in any release.
author:
  - The warmpool.k8s maintainers (@warmpool)
positional: facts
options:
  _input:
    description: The role's variables without their prefix, the host's distribution, and the role's package sets.
    type: dict
    required: true
  facts:
    description: The fact C(warmpool_host).
    type: dict
    required: true
"""

EXAMPLES = r"""
plan: "{{ settings | warmpool.k8s.gpu_host_plan(ansible_facts.warmpool_host) }}"
"""

RETURN = r"""
_value:
  description: The options of the role's tasks, and the problems that forbid running them.
  type: dict
"""

from collections.abc import Callable
from typing import Any

from ..plugin_utils.host_plans.gpu import plan


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"gpu_host_plan": plan}
