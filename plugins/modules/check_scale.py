#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: check_scale
short_description: Require that a WorkerPool exists, and that a number of workers would hold
version_added: 0.2.0
description:
  - Fails if the pool is missing, or if the number is outside the bounds of its HorizontalPodAutoscaler, which would
    undo it. The playbook C(scale) runs it first. It changes nothing.
author: The warmpool.k8s maintainers (@warmpool)
extends_documentation_fragment:
  - warmpool.k8s.connection
  - warmpool.k8s.namespace
attributes:
  check_mode:
    description: In a namespace that has no pool yet, it reports a change and warns, to preview a first run.
    support: full
options:
  name:
    description: The pool's name.
    type: str
  replicas:
    description: The number of workers.
    type: int
"""

EXAMPLES = r"""
- name: Require that five workers would stay five
  warmpool.k8s.check_scale:
    name: agents
    replicas: 5
"""

RETURN = r"""
exists:
  description: Whether the pool exists. Only check mode returns false.
  returned: success
  type: bool
failure:
  description: Has C(reason), such as Invalid, NotFound or NotInstalled.
  returned: failure
  type: dict
"""

from ..module_utils.common.options import NAMESPACE
from ..module_utils.entry.module import ClusterModule
from ..module_utils.tasks.check_scale import run

MODULE = ClusterModule({"name": {"type": "str"}, "replicas": {"type": "int"}, **NAMESPACE}, run)


if __name__ == "__main__":
    MODULE.main()
