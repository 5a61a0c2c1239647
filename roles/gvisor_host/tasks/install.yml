---
- name: Require that no other runsc is in the way
  warmpool.k8s.host_settings: &files
    owner: gvisor_host_runsc
    files: "{{ __gvisor_host_plan.files }}"
  check_mode: true
  diff: false
  changed_when: false

- name: Install runsc and run a sandbox
  warmpool.k8s.host_release:
    dest: /opt/gvisor
    version: "{{ __gvisor_host_plan.release.version | string }}"
    sources: "{{ __gvisor_host_plan.release.sources }}"
    remote_src: "{{ __gvisor_host_plan.release.remote_src }}"
    unpack: "{{ __gvisor_host_plan.release.unpack }}"
    requires: "{{ __gvisor_host_plan.release.requires }}"
    tests: "{{ __gvisor_host_plan.release.tests }}"

- name: Link runsc and configure its shim
  warmpool.k8s.host_settings: *files

- name: Give containerd the handler
  ansible.builtin.include_role: {name: warmpool.k8s.host_common, tasks_from: containerd, rolespec_validate: false}
  vars:
    host_common_handlers: "{{ __gvisor_host_plan.handlers }}"
