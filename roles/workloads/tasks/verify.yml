---
- name: Verify | Use each pool, Dataset, sandbox and GPU node once
  warmpool.k8s.probe:
    role_options: workloads/verify
    prepared_hosts: "{{ groups | list | intersect(['gvisor_hosts', 'microvm_hosts', 'gpu_hosts']) | length > 0 }}"
    show: true
  register: workloads_result
  # A failed task would print every probe again, as one line of JSON.
  failed_when: workloads_result.resources is not defined

- name: Verify | Fail on the probes above
  ansible.builtin.fail:
    msg: "{{ workloads_result.msg.splitlines() | first }}"
  when: workloads_result.failure is defined
