---
- name: Remove | Delete the RuntimeClasses
  ansible.builtin.include_role: {name: warmpool.k8s.host_common, tasks_from: runtime_classes}
  vars:
    host_common_runtime_classes: "{{ __microvm_host_has_handlers | warmpool.k8s.each_as('name') }}"
    host_common_state: absent
  when: microvm_host_remove_runtime_classes | bool and __microvm_host_has_handlers | length > 0

- name: Remove | Take the handlers from containerd
  warmpool.k8s.containerd_handlers:
    owner: microvm_host
    handlers: []
    restart: "{{ microvm_host_restart_ok }}"
  register: __microvm_host_containerd

- name: Remove | Delete Kata
  warmpool.k8s.host_release:
    dest: "{{ __microvm_host_kata_home }}"
    state: absent
