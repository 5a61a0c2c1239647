---
argument_specs:
  main:
    short_description: Bring configs, pools, datasets, runtimes and compute domains to proven readiness
    description:
      - Checks all objects, writes all, and waits once. Nothing is written if any of them is wrong.
      - The inputs default to the variables of the same names that start with C(warmpool_).
    author: The warmpool.k8s maintainers (@warmpool)
    options:
      workloads_pools: &pools
        description: WorkerPools, each given by the options of M(warmpool.k8s.workerpool).
        type: list
        elements: dict
      workloads_sandbox_configs: &sandbox_configs
        description: SandboxConfigs, each given by the options of M(warmpool.k8s.sandbox_config).
        type: list
        elements: dict
      workloads_datasets: &datasets
        description: Datasets, each given by the options of M(warmpool.k8s.dataset).
        type: list
        elements: dict
      workloads_runtimes: &runtimes
        description: Runtimes, each given by the options of M(warmpool.k8s.runtime).
        type: list
        elements: dict
      workloads_compute_domains: &compute_domains
        description: ComputeDomains, each given by the options of M(warmpool.k8s.compute_domain).
        type: list
        elements: dict
      workloads_manifests: &manifests
        description: A file or folder of manifests of any kind, or a list of them.
        type: raw
      workloads_definitions: &definitions
        description: Manifests of any kind, as a list or as YAML text.
        type: raw
      workloads_namespace: &namespace
        description: The namespace of objects that name none. By default C(warmpool_namespace), else the context's.
        type: str
      workloads_create_namespaces:
        description: Create the namespaces that objects are in, where they are missing.
        type: bool
        default: true
      workloads_on_immutable:
        description: What to do about a change that cannot take effect on an existing object.
        type: str
        choices: [fail, recreate, store]
        default: fail
      workloads_allow_disruption: &allow_disruption
        description: Whether workers may be removed or replaced. By default C(warmpool_allow_disruption), else true.
        type: bool
      workloads_set:
        description: A name for these objects together, unique in the cluster. Pruning needs one.
        type: str
        default: ""
      workloads_prune:
        description: Delete the objects of O(workloads_set) that the inputs no longer hold.
        type: bool
        default: false
      workloads_wait: &wait
        description: Whether to wait for proof. By default C(warmpool_wait), else true.
        type: bool
      workloads_wait_timeout: &wait_timeout
        description: Seconds to wait, for all objects together. By default C(warmpool_wait_timeout), else 300.
        type: int
      workloads_fail_fast: &fail_fast
        description: Also end the wait for a cause that could heal. By default C(warmpool_fail_fast), else false.
        type: bool
  scale:
    short_description: Change the number of one pool's workers
    description: Changes nothing else of the pool, and never creates one.
    author: The warmpool.k8s maintainers (@warmpool)
    options:
      workloads_scale_pool:
        description: The pool's name. By default C(warmpool_scale_pool).
        type: str
      workloads_scale_replicas:
        description: The number of workers. By default C(warmpool_scale_replicas).
        type: int
      workloads_namespace: *namespace
      workloads_allow_disruption: *allow_disruption
      workloads_wait: *wait
      workloads_wait_timeout: *wait_timeout
      workloads_fail_fast: *fail_fast
  teardown:
    short_description: Delete the objects that the inputs name, and nothing else
    description: CRDs, node labels and hosts stay as they are.
    author: The warmpool.k8s maintainers (@warmpool)
    options:
      workloads_teardown_confirm:
        description: Must be true, unless in check mode. By default C(warmpool_teardown_confirm), else false.
        type: bool
      workloads_teardown_namespaces:
        description: Also delete the Namespaces among the manifests, and with them all that anybody has put there.
        type: bool
        default: false
      workloads_pools: *pools
      workloads_sandbox_configs: *sandbox_configs
      workloads_datasets: *datasets
      workloads_runtimes: *runtimes
      workloads_compute_domains: *compute_domains
      workloads_manifests: *manifests
      workloads_definitions: *definitions
      workloads_namespace: *namespace
      workloads_wait: *wait
      workloads_wait_timeout: *wait_timeout
