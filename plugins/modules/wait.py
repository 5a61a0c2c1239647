#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: wait
short_description: Wait until objects of mixed kinds are ready or gone
version_added: 0.1.0
description:
  - Waits under one deadline, prints a line whenever progress changes, and names the cause of a stall.
  - Judges WorkerPools, SandboxConfigs, Fluid's kinds, ComputeDomains and their cliques, and also Deployments,
    StatefulSets, DaemonSets, Pods, Nodes, Namespaces and CRDs. Any other kind can only be present or absent.
  - An object that does not exist yet is waited for. A selector that matches nothing is not ready.
author: The warmpool.k8s maintainers (@warmpool)
extends_documentation_fragment:
  - warmpool.k8s.connection
  - warmpool.k8s.namespace
  - warmpool.k8s.deadline
options:
  resources:
    description: What to wait for.
    type: list
    elements: dict
    required: true
    suboptions:
      kind:
        description: The kind, such as V(WorkerPool) or V(JuiceFSRuntime).
        type: str
        required: true
      api_version:
        description: Needed only if several API groups have a kind of that name.
        type: str
      name:
        description: One object's name. With neither this nor a selector, every object of the kind counts.
        type: str
      label_selector:
        description: Every object that matches counts, and there must be at least one.
        type: str
      namespace:
        description: The namespace. By default the task's.
        type: str
      all_namespaces:
        description: Look in every namespace.
        type: bool
        default: false
      min_ready:
        description: How many of each object's replicas or daemons must be ready, as a count or a percentage.
        type: raw
      drained:
        description: For a WorkerPool, also wait until removed and replaced workers have ended.
        type: bool
      wait_for:
        description: For a ComputeDomain, whether it must be V(usable), the default, or V(formed).
        type: str
        choices: [usable, formed]
      single_clique:
        description: For a formed ComputeDomain, whether all its nodes must be in one clique.
        type: bool
  state:
    description: V(present) asks only that objects exist. V(absent) also waits for the workloads that they ran.
    type: str
    choices: [ready, present, absent]
    default: ready
"""

EXAMPLES = r"""
- name: Wait for a team's pools, and for most of a cache
  warmpool.k8s.wait:
    resources:
      - {kind: WorkerPool, label_selector: team=search}
      - {kind: VineyardRuntime, name: models, min_ready: 50%}
    wait_timeout: 600

- name: Fail unless a pool is ready right now
  warmpool.k8s.wait:
    resources:
      - {kind: WorkerPool, name: agents}
    wait_timeout: 0
"""

RETURN = r"""
resources:
  description: One row for each object, with C(kind), C(namespace), C(name), C(changed) and C(readiness).
  returned: unless the options or the connection are at fault
  type: list
  elements: dict
failure:
  description: Has C(reason), such as Invalid, Immutable, Disruptive, Stalled, Timeout, NotInstalled or Forbidden.
  returned: failure
  type: dict
"""

from ..module_utils.common.model import ArgSpec
from ..module_utils.common.options import DEADLINE, MIN_READY, NAMESPACE
from ..module_utils.entry.module import ClusterModule
from ..module_utils.tasks.wait import run

RESOURCE: ArgSpec = {
    "kind": {"type": "str", "required": True},
    "api_version": {"type": "str"},
    "name": {"type": "str"},
    "label_selector": {"type": "str"},
    "all_namespaces": {"type": "bool", "default": False},
    "drained": {"type": "bool"},
    "wait_for": {"type": "str", "choices": ["usable", "formed"]},
    "single_clique": {"type": "bool"},
    **NAMESPACE,
    **MIN_READY,
}
OPTIONS: ArgSpec = {
    "resources": {"type": "list", "elements": "dict", "required": True, "options": RESOURCE},
    "state": {"type": "str", "choices": ["ready", "present", "absent"], "default": "ready"},
    **NAMESPACE,
    **DEADLINE,
}

MODULE = ClusterModule(OPTIONS, run)


if __name__ == "__main__":
    MODULE.main()
