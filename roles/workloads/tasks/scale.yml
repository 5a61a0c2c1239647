---
- name: Scale | Require a pool and a number
  ansible.builtin.fail:
    msg: Say what to scale, such as -e warmpool_scale_pool=agents -e warmpool_scale_replicas=5.
  when: workloads_scale_pool | string == '' or workloads_scale_replicas | int < 0

- name: Scale | Look for the pool
  warmpool.k8s.workerpool_info:
    name: "{{ workloads_scale_pool }}"
    namespace: "{{ workloads_namespace or omit }}"
  register: __workloads_found

- name: Scale | Require that it exists
  ansible.builtin.fail:
    msg: >-
      There is no WorkerPool {{ workloads_scale_pool }} in {{ workloads_namespace or "the context's namespace" }}.
      Check its name, and warmpool_namespace.
  when: __workloads_found.resources == []

- name: Scale | Set the number of workers
  warmpool.k8s.workerpool:
    name: "{{ workloads_scale_pool }}"
    namespace: "{{ workloads_namespace or omit }}"
    replicas: "{{ workloads_scale_replicas }}"
    allow_disruption: "{{ workloads_allow_disruption }}"
    wait: "{{ workloads_wait }}"
    wait_timeout: "{{ workloads_wait_timeout }}"
    fail_fast: "{{ workloads_fail_fast }}"
  register: workloads_result
