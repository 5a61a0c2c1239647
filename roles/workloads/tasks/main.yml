---
- name: Check, apply and prove the workloads
  warmpool.k8s.apply:
    src: "{{ workloads_manifests or omit }}"
    definitions: "{{ workloads_definitions or omit }}"
    sandbox_configs: "{{ workloads_sandbox_configs }}"
    pools: "{{ workloads_pools }}"
    datasets: "{{ workloads_datasets }}"
    runtimes: "{{ workloads_runtimes }}"
    compute_domains: "{{ workloads_compute_domains }}"
    namespace: "{{ workloads_namespace or omit }}"
    wait: "{{ workloads_wait }}"
    wait_timeout: "{{ workloads_wait_timeout }}"
    fail_fast: "{{ workloads_fail_fast }}"
    create_namespaces: "{{ workloads_create_namespaces }}"
    on_immutable: "{{ workloads_on_immutable }}"
    allow_disruption: "{{ workloads_allow_disruption }}"
    set: "{{ workloads_set or omit }}"
    prune: "{{ workloads_prune }}"
    pending_crds: "{{ crds_pending | default([]) }}"
  register: workloads_result
