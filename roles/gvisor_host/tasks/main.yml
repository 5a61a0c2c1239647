---
- name: Prepare the host for gVisor, or undo that
  vars:
    host_common_owner: gvisor_host
    host_common_probe: {state_dir: "{{ gvisor_host_state_dir }}"}
    host_common_restart: "{{ gvisor_host_restart_ok }}"
  block:
    - name: Probe the host
      ansible.builtin.include_role: {name: warmpool.k8s.host_common, tasks_from: probe, rolespec_validate: false}

    - name: Check the host and the variables
      ansible.builtin.include_role: {name: warmpool.k8s.host_common, tasks_from: require, rolespec_validate: false}
      vars:
        host_common_checks: "{{ __gvisor_host_plan.checks_before }}"
        host_common_problems: "{{ __gvisor_host_plan.problems }}"
      when: gvisor_host_state == 'present'

    - name: Set modules, sysctls and the state directory
      warmpool.k8s.host_settings:
        owner: gvisor_host
        state: "{{ gvisor_host_state }}"
        modules: "{{ __gvisor_host_plan.modules }}"
        sysctls: "{{ gvisor_host_sysctls }}"
        sysctl_minimums: "{{ __gvisor_host_plan.sysctl_minimums }}"
        directories: [{path: "{{ gvisor_host_state_dir }}"}]

    - name: Install or remove runsc
      ansible.builtin.include_tasks: "{{ 'install' if __gvisor_host_plan.release else 'remove' }}.yml"

    - name: Probe the host again
      ansible.builtin.include_role: {name: warmpool.k8s.host_common, tasks_from: probe, rolespec_validate: false}

    - name: Prove the host
      ansible.builtin.include_role: {name: warmpool.k8s.host_common, tasks_from: require, rolespec_validate: false}
      vars:
        host_common_checks: "{{ __gvisor_host_plan.checks_after }}"
      when: gvisor_host_state == 'present' and not ansible_check_mode

    - name: Offer the handler as a RuntimeClass
      ansible.builtin.include_role: {name: warmpool.k8s.host_common, tasks_from: runtime_classes, rolespec_validate: false}
      vars:
        host_common_runtime_classes: "{{ __gvisor_host_plan.runtime_classes }}"
        host_common_state: present
      when: gvisor_host_runtime_class | bool and __gvisor_host_plan.handlers | length > 0

    - name: Record that nothing here needs a reboot
      ansible.builtin.set_fact:
        gvisor_host_reboot_required: false
