---
- name: Teardown | Require a confirmation
  ansible.builtin.fail:
    msg: >-
      Teardown deletes the given objects, and actors on their workers crash. See what would go with --check --diff,
      then run it with -e warmpool_teardown_confirm=true.
  when: not (workloads_teardown_confirm | bool or ansible_check_mode)

- name: Teardown | Delete the workloads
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
    state: absent
    keep_namespaces: "{{ not workloads_teardown_namespaces | bool }}"
  register: workloads_result
