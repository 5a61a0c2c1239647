---
workloads_pools: "{{ lookup('warmpool.k8s.input', 'warmpool_pools', default=[]) }}"
workloads_sandbox_configs: "{{ lookup('warmpool.k8s.input', 'warmpool_sandbox_configs', default=[]) }}"
workloads_datasets: "{{ lookup('warmpool.k8s.input', 'warmpool_datasets', default=[]) }}"
workloads_runtimes: "{{ lookup('warmpool.k8s.input', 'warmpool_runtimes', default=[]) }}"
workloads_compute_domains: "{{ lookup('warmpool.k8s.input', 'warmpool_compute_domains', default=[]) }}"
workloads_data_loads: "{{ lookup('warmpool.k8s.input', 'warmpool_data_loads', default=[]) }}"
workloads_manifests: "{{ lookup('warmpool.k8s.input', 'warmpool_manifests', default=[]) }}"
workloads_definitions: "{{ lookup('warmpool.k8s.input', 'warmpool_definitions', default=[]) }}"

workloads_namespace: "{{ lookup('warmpool.k8s.input', 'warmpool_namespace', default='') }}"
workloads_create_namespaces: true
workloads_on_immutable: fail
workloads_allow_disruption: "{{ lookup('warmpool.k8s.input', 'warmpool_allow_disruption', default=true) }}"
workloads_set: ""
workloads_prune: false
workloads_prune_after: "{{ lookup('warmpool.k8s.input', 'warmpool_prune_after', default='write') }}"
workloads_prune_limit: "{{ lookup('warmpool.k8s.input', 'warmpool_prune_limit', default=none) }}"
workloads_only: "{{ lookup('warmpool.k8s.input', 'warmpool_only', default=none) }}"
workloads_exact: "{{ lookup('warmpool.k8s.input', 'warmpool_exact', default=false) }}"

workloads_waves: "{{ lookup('warmpool.k8s.input', 'warmpool_waves', default=none) }}"
workloads_soak: "{{ lookup('warmpool.k8s.input', 'warmpool_soak', default=0) }}"
workloads_on_failure: "{{ lookup('warmpool.k8s.input', 'warmpool_on_failure', default='stop') }}"
workloads_on_busy: "{{ lookup('warmpool.k8s.input', 'warmpool_on_busy', default='ignore') }}"
workloads_substrate_api: "{{ lookup('warmpool.k8s.input', 'warmpool_substrate_api', default=none) }}"
workloads_actor_template: "{{ lookup('warmpool.k8s.input', 'warmpool_actor_template', default='') }}"

workloads_wait: "{{ lookup('warmpool.k8s.input', 'warmpool_wait', default=true) }}"
workloads_wait_timeout: "{{ lookup('warmpool.k8s.input', 'warmpool_wait_timeout', default=300) }}"
workloads_fail_fast: "{{ lookup('warmpool.k8s.input', 'warmpool_fail_fast', default=false) }}"
workloads_proof: "{{ lookup('warmpool.k8s.input', 'warmpool_proof', default='workers') }}"
workloads_settle: "{{ lookup('warmpool.k8s.input', 'warmpool_settle', default=none) }}"

workloads_scale_pool: "{{ lookup('warmpool.k8s.input', 'warmpool_scale_pool', default='') }}"
workloads_scale_replicas: "{{ lookup('warmpool.k8s.input', 'warmpool_scale_replicas', default=-1) }}"

workloads_teardown_confirm: "{{ lookup('warmpool.k8s.input', 'warmpool_teardown_confirm', default=false) }}"
workloads_teardown_namespaces: false

workloads_validate_crds: "{{ lookup('warmpool.k8s.input', 'warmpool_validate_crds', default=[]) }}"
workloads_validate_cluster: "{{ lookup('warmpool.k8s.input', 'warmpool_validate_cluster', default=false) }}"
workloads_validate_strict: "{{ lookup('warmpool.k8s.input', 'warmpool_validate_strict', default=false) }}"
workloads_validate_junit: "{{ lookup('warmpool.k8s.input', 'warmpool_validate_junit', default='') }}"

workloads_drift_other_objects: "{{ lookup('warmpool.k8s.input', 'warmpool_drift_other_objects', default=true) }}"

workloads_export_dest: "{{ lookup('warmpool.k8s.input', 'warmpool_export_dest', default='') }}"
workloads_export_namespaces: "{{ lookup('warmpool.k8s.input', 'warmpool_export_namespaces', default=[]) }}"

workloads_probe_targets: "{{ lookup('warmpool.k8s.input', 'warmpool_probe_targets', default=[]) }}"
workloads_probe_image: "{{ lookup('warmpool.k8s.input', 'warmpool_probe_image', default='') }}"
workloads_probe_run_as_user: "{{ lookup('warmpool.k8s.input', 'warmpool_probe_run_as_user', default=65534) }}"
