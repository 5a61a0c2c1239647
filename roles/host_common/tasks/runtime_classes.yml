---
# Not run_once: hosts may differ in their handlers, and a class that is already right is not written again.
- name: RuntimeClasses | Write or delete them
  warmpool.k8s.apply:
    definitions: "{{ lookup('ansible.builtin.template', 'runtime_classes.yml.j2') | from_yaml }}"
    state: "{{ host_common_state }}"
  delegate_to: localhost
  vars: {ansible_become: false}
