---
- name: Prepare the host for GPU work, or undo that
  vars:
    host_common_owner: gpu_host
    host_common_restart: "{{ gpu_host_restart_ok }}"
    host_common_reboot_ok: "{{ gpu_host_reboot_ok }}"
  block:
    - name: Probe the host
      ansible.builtin.include_role: {name: warmpool.k8s.host_common, tasks_from: probe, rolespec_validate: false}

    - name: Read which packages the role has installed
      warmpool.k8s.host_packages:
        owner: gpu_host
        manager: "{{ __gpu_host_manager }}"
      register: __gpu_host_packages

    - name: Read what the role found on its first run
      warmpool.k8s.host_settings:
        owner: gpu_host
        state: absent
      check_mode: true
      diff: false
      changed_when: false
      register: __gpu_host_record

    - name: Remember whether persistence mode was on before the role
      ansible.builtin.set_fact:
        __gpu_host_had_persistence: >-
          {{ __gpu_host_record.notes.had_persistence
             | default(__gpu_host_gpu.devices | selectattr('persistence') | list | length > 0) }}

    - name: Set the host up, or take that back
      ansible.builtin.include_tasks: "{{ gpu_host_state }}.yml"
