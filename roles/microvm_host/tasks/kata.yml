---
- name: Install Kata
  warmpool.k8s.host_release:
    dest: /opt/kata
    version: "{{ __microvm_host_plan.release.version }}"
    sources: "{{ __microvm_host_plan.release.sources }}"
    remote_src: "{{ __microvm_host_plan.release.remote_src }}"
    folder: opt/kata
    requires: "{{ __microvm_host_plan.release.requires }}"
    tests: "{{ __microvm_host_plan.release.tests }}"
  when: __microvm_host_plan.handlers | length > 0

- name: Delete the RuntimeClasses of handlers that go
  ansible.builtin.include_role: {name: warmpool.k8s.host_common, tasks_from: runtime_classes, rolespec_validate: false}
  vars:
    host_common_runtime_classes: "{{ __microvm_host_plan.dropped_runtime_classes }}"
    host_common_state: absent
  when: microvm_host_remove_runtime_classes | bool

- name: Set Kata's handlers
  ansible.builtin.include_role: {name: warmpool.k8s.host_common, tasks_from: containerd, rolespec_validate: false}
  vars:
    host_common_handlers: "{{ __microvm_host_plan.handlers }}"

- name: Remove Kata
  warmpool.k8s.host_release:
    dest: /opt/kata
    state: absent
  when: __microvm_host_plan.handlers | length == 0
