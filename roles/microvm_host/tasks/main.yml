---
- name: Prepare the host for microVMs, or undo that
  vars:
    host_common_owner: microvm_host
    host_common_probe: {state_dir: "{{ microvm_host_state_dir }}"}
    host_common_restart: "{{ microvm_host_restart_ok }}"
    host_common_reboot_ok: "{{ microvm_host_reboot_ok }}"
  block:
    - name: Probe the host
      ansible.builtin.include_role: {name: warmpool.k8s.host_common, tasks_from: probe, rolespec_validate: false}

    - name: Check the host and the variables
      ansible.builtin.include_tasks: preflight.yml
      when: microvm_host_state == 'present'

    - name: Set up the kernel and its devices
      ansible.builtin.include_tasks: kernel.yml

    - name: Install or remove Kata
      ansible.builtin.include_tasks: kata.yml

    - name: Probe the host again
      ansible.builtin.include_role: {name: warmpool.k8s.host_common, tasks_from: probe, rolespec_validate: false}

    - name: Prove the host
      ansible.builtin.include_role: {name: warmpool.k8s.host_common, tasks_from: require, rolespec_validate: false}
      vars:
        host_common_checks: "{{ __microvm_host_plan.checks_after }}"
      when: microvm_host_state == 'present' and not ansible_check_mode

    - name: Offer the handlers as RuntimeClasses
      ansible.builtin.include_role: {name: warmpool.k8s.host_common, tasks_from: runtime_classes, rolespec_validate: false}
      vars:
        host_common_runtime_classes: "{{ __microvm_host_plan.runtime_classes }}"
        host_common_state: present
      when: microvm_host_runtime_classes | bool
