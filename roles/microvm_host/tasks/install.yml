---
- name: Install | Put Kata in place, once its shims start
  warmpool.k8s.host_release:
    dest: "{{ __microvm_host_kata_home }}"
    version: "{{ microvm_host_kata_version }}"
    sources: "{{ __microvm_host_kata_sources }}"
    remote_src: "{{ not microvm_host_kata_archive }}"
    folder: opt/kata
    requires: "{{ __microvm_host_kata_shims + microvm_host_kata_handlers | map('extract', __microvm_host_kata_configs) | list }}"
    tests: "{{ __microvm_host_shim_tests | selectattr('argv.0', 'in', __microvm_host_kata_shims) | list }}"
  vars:
    __microvm_host_shim_tests:
      - {argv: ["{{ __microvm_host_go_shim }}", --version], message: Kata's Go shim does not start here.}
      - {argv: ["{{ __microvm_host_rust_shim }}", --version], message: Kata's Rust shim does not start here.}

- name: Install | Delete the RuntimeClasses of handlers that are no longer listed
  ansible.builtin.include_role: {name: warmpool.k8s.host_common, tasks_from: runtime_classes}
  vars:
    host_common_runtime_classes: >-
      {{ __microvm_host_has_handlers | reject('in', microvm_host_kata_handlers) | warmpool.k8s.each_as('name') }}
    host_common_state: absent
  when: microvm_host_remove_runtime_classes | bool and host_common_runtime_classes | length > 0

- name: Install | Give containerd the handlers
  warmpool.k8s.containerd_handlers:
    owner: microvm_host
    handlers: "{{ __microvm_host_handlers }}"
    restart: "{{ microvm_host_restart_ok }}"
  register: __microvm_host_containerd
