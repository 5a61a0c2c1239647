---
# Not run_once: hosts may differ in their handlers, and a class that is already right is not written again.
- name: Set the RuntimeClasses
  warmpool.k8s.apply:
    definitions: "{{ host_common_runtime_classes }}"
    state: "{{ host_common_state }}"
  delegate_to: localhost
  vars: {ansible_become: false}
  when: host_common_runtime_classes | length > 0
