# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  sandbox_configs:
    description: SandboxConfigs, each given by the options of M(warmpool.k8s.sandbox_config).
    type: list
    elements: dict
  pools:
    description: WorkerPools, each given by the options of M(warmpool.k8s.workerpool).
    type: list
    elements: dict
  datasets:
    description: Datasets, each given by the options of M(warmpool.k8s.dataset).
    type: list
    elements: dict
  runtimes:
    description: Runtimes, each given by the options of M(warmpool.k8s.runtime).
    type: list
    elements: dict
  data_loads:
    description: DataLoads, each given by the options of M(warmpool.k8s.data_load).
    type: list
    elements: dict
    version_added: 0.2.0
  compute_domains:
    description: ComputeDomains, each given by the options of M(warmpool.k8s.compute_domain).
    type: list
    elements: dict
"""
