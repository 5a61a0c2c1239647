---
- name: Gather the host's facts
  ansible.builtin.import_role: {name: warmpool.k8s.host_common, tasks_from: facts}
  vars:
    host_common_role: gpu_host

- name: Load the distribution's package names
  ansible.builtin.include_vars: "{{ role_path }}/vars/{{ ansible_facts.os_family }}.yml"

- name: Remember how the role first found the host
  ansible.builtin.set_fact:
    __gpu_host_had_persistence: >-
      {{ __gpu_host_notes.had_persistence | default(__gpu_host_gpu.devices | map(attribute='persistence') is any) }}
    __gpu_host_had_our_driver: "{{ 'driver' in __gpu_host_sets }}"
    gpu_host_reboot_required: false

- name: Prepare the host for GPU work
  when: gpu_host_state == 'present'
  block:
    - name: Check the host and the variables
      ansible.builtin.include_tasks: preflight.yml

    - name: Install the driver
      ansible.builtin.include_tasks: install.yml
      when: __gpu_host_installs_driver or __gpu_host_prerequisite_sets | length > 0

    - name: Set up what surrounds the driver
      ansible.builtin.include_tasks: configure.yml

    - name: Reboot if that is needed and allowed
      ansible.builtin.include_tasks: reboot.yml
      vars:
        __gpu_host_reasons: "{{ __gpu_host_reboot_reasons }}"
      when: __gpu_host_reboot_reasons | length > 0
      register: __gpu_host_reboot

    # Only a loaded driver tells of the fabric, and so whether its manager or IMEX is needed.
    - name: Go on with the driver that the reboot loaded
      ansible.builtin.include_tasks: configure.yml
      when: __gpu_host_reboot is not skipped and gpu_host_reboot_ok | bool and not ansible_check_mode

    - name: Prove the host
      ansible.builtin.include_tasks: verify.yml

- name: Undo the role's changes
  ansible.builtin.include_tasks: remove.yml
  when: gpu_host_state == 'absent'
