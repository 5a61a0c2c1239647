# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: connection
short_description: How another collection's module reaches the host's cluster
version_added: 0.2.0
description:
  - The modules of this collection read C(warmpool_kubeconfig) and C(warmpool_context) by themselves. This lookup gives
    the same to others, such as those of C(kubernetes.core).
author:
  - The warmpool.k8s maintainers (@warmpool)
"""

EXAMPLES = r"""
- name: List the Helm releases of each cluster
  ansible.builtin.command:
    argv: [helm, list, --kubeconfig, "{{ lookup('warmpool.k8s.connection').options.kubeconfig }}"]
  environment: "{{ lookup('warmpool.k8s.connection').environment }}"
  changed_when: false
"""

RETURN = r"""
_raw:
  description: C(options) has C(kubeconfig) and C(context), where they are set. C(environment) blanks the job's
    C(K8S_AUTH_) credentials for a cluster that has its own.
  type: dict
"""

from typing import Any

from ..plugin_utils.inputs.clusters import access
from ..plugin_utils.inputs.lookup import VariablesLookup
from ..plugin_utils.inputs.variables import Variables


class LookupModule(VariablesLookup):
    def find(self, terms: list[Any], variables: Variables, **options: Any) -> list[Any]:
        found = access(variables, {}, {})
        known_to_others = {name: value for name, value in found.options.items() if name != "cluster_uid"}
        return [{"options": known_to_others, "environment": found.environment}]
