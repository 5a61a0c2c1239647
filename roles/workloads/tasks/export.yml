---
- name: Export | Read the cluster's objects as variables
  warmpool.k8s.export:
    role_options: workloads/export
  register: workloads_result

- name: Export | Show them, since no file was named
  ansible.builtin.debug:
    var: workloads_result.variables
  when: not workloads_result.dest | default('')
