#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: check_inputs
short_description: Find a slip in the collection's variables before anything is written
version_added: 0.2.0
description:
  - Evaluates variables on the controller, and fails on one that holds an undefined variable or has the wrong type.
  - Warns of each variable whose name nearly matches an unset one of the collection's.
  - The playbooks run it first. It changes nothing.
author: The warmpool.k8s maintainers (@warmpool)
extends_documentation_fragment:
  - warmpool.k8s.connection
options:
  roles:
    description: Roles of this collection, such as V(workloads), whose variables to evaluate.
    type: list
    elements: str
    default: []
  variables:
    description: The names of other variables to evaluate.
    type: list
    elements: str
    default: []
  disruptive:
    description: Whether the play goes on to delete or disrupt something. Then a near miss fails the task.
    type: bool
    default: false
  connect:
    description: Whether to require, too, that the cluster answers and is the one that O(cluster_uid) names.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Check the workloads' inputs before other steps change the cluster
  warmpool.k8s.check_inputs:
    roles: [workloads]
"""

RETURN = r"""
near_misses:
  description: Each variable that nearly matches, with the name that it nearly matches.
  returned: success
  type: dict
  sample: {warmpool_pool: warmpool_pools}
failure:
  description: Has C(reason), such as Invalid, Disruptive, Unreachable or WrongCluster.
  returned: failure
  type: dict
"""

from ..module_utils.common.model import ArgSpec
from ..module_utils.entry.module import ClusterModule
from ..module_utils.tasks.check_inputs import run

OPTIONS: ArgSpec = {
    "roles": {"type": "list", "elements": "str", "default": []},
    "variables": {"type": "list", "elements": "str", "default": []},
    "disruptive": {"type": "bool", "default": False},
    "connect": {"type": "bool", "default": False},
}

MODULE = ClusterModule(OPTIONS, run)


if __name__ == "__main__":
    MODULE.main()
