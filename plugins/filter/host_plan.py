# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: host_plan
short_description: Work out a host role's tasks from its variables and the host's facts
version_added: 0.1.0
description:
  - Internal to the roles C(gvisor_host), C(microvm_host) and C(gpu_host).
  - Its input and result may change in any release.
author:
  - The warmpool.k8s maintainers (@warmpool)
positional: kind, facts
options:
  _input:
    description: The role's variables, without their prefix.
    type: dict
    required: true
  kind:
    description: The role.
    type: str
    choices: [gvisor, microvm, gpu]
    required: true
  facts:
    description: The fact C(warmpool_host).
    type: dict
    required: true
"""

EXAMPLES = r"""
plan: "{{ settings | warmpool.k8s.host_plan('gvisor', ansible_facts.warmpool_host) }}"
"""

RETURN = r"""
_value:
  description: The options of the role's tasks, and the problems that forbid running them.
  type: dict
"""

from collections.abc import Callable
from typing import Any

from ..plugin_utils.host_plans import gpu, gvisor, microvm
from ..plugin_utils.host_plans.shared import Facts, Settings


def host_plan(settings: Settings, kind: str, facts: Facts) -> dict[str, Any]:
    return {"gvisor": gvisor.plan, "microvm": microvm.plan, "gpu": gpu.plan}[kind](settings, facts)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"host_plan": host_plan}
