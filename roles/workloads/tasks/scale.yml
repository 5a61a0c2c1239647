---
- name: Scale | Require the pool, and a number that will hold
  warmpool.k8s.check_scale:
    role_options: workloads/scale
  register: __workloads_scale

- name: Scale | Set the number of workers
  warmpool.k8s.workerpool:
    role_options: workloads/scale
  register: workloads_result
  when: __workloads_scale.exists
