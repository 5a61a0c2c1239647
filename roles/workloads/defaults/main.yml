---
workloads_pools: "{{ warmpool_pools | default([]) }}"
workloads_sandbox_configs: "{{ warmpool_sandbox_configs | default([]) }}"
workloads_datasets: "{{ warmpool_datasets | default([]) }}"
workloads_runtimes: "{{ warmpool_runtimes | default([]) }}"
workloads_compute_domains: "{{ warmpool_compute_domains | default([]) }}"
workloads_manifests: "{{ warmpool_manifests | default([]) }}"
workloads_definitions: "{{ warmpool_definitions | default([]) }}"

workloads_namespace: "{{ warmpool_namespace | default('') }}"
workloads_create_namespaces: true
workloads_on_immutable: fail
workloads_allow_disruption: "{{ warmpool_allow_disruption | default(true) }}"
workloads_set: ""
workloads_prune: false

workloads_wait: "{{ warmpool_wait | default(true) }}"
workloads_wait_timeout: "{{ warmpool_wait_timeout | default(300) }}"
workloads_fail_fast: "{{ warmpool_fail_fast | default(false) }}"

workloads_scale_pool: "{{ warmpool_scale_pool | default('') }}"
workloads_scale_replicas: "{{ warmpool_scale_replicas | default(-1) }}"

workloads_teardown_confirm: "{{ warmpool_teardown_confirm | default(false) }}"
workloads_teardown_namespaces: false
