---
- name: Delete the RuntimeClass
  ansible.builtin.include_role: {name: warmpool.k8s.host_common, tasks_from: runtime_classes, rolespec_validate: false}
  vars:
    host_common_runtime_classes: "{{ __gvisor_host_plan.runtime_classes }}"
    host_common_state: absent
  when: gvisor_host_state == 'absent' and gvisor_host_remove_runtime_class | bool

- name: Take the handler from containerd
  ansible.builtin.include_role: {name: warmpool.k8s.host_common, tasks_from: containerd, rolespec_validate: false}
  vars:
    host_common_handlers: []

- name: Remove runsc's links and configuration
  warmpool.k8s.host_settings:
    owner: gvisor_host_runsc
    state: absent

- name: Remove runsc
  warmpool.k8s.host_release:
    dest: /opt/gvisor
    state: absent
