---
- name: Teardown | Require a confirmation
  ansible.builtin.fail:
    msg: >-
      Teardown deletes the given objects, and actors on their workers crash. See what would go with --check --diff,
      then run it with -e warmpool_teardown_confirm=true.
  when: not (lookup('warmpool.k8s.input', 'workloads_teardown_confirm', default=false) | bool or ansible_check_mode)

- name: Teardown | Delete the workloads
  warmpool.k8s.apply:
    role_options: workloads/teardown
    state: absent
    keep_namespaces: "{{ not lookup('warmpool.k8s.input', 'workloads_teardown_namespaces', default=false) | bool }}"
  register: workloads_result
