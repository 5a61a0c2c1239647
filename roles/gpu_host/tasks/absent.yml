---
- name: Remove containerd's handler while its runtime is still there
  ansible.builtin.import_tasks: containerd.yml

- name: Undo what the role did on the running host
  when: __gpu_host_record.notes | length > 0
  block:
    - name: Stop the boot unit
      ansible.builtin.systemd_service:
        name: warmpool-gpu.service
        state: stopped

    - name: Turn persistence mode off again
      ansible.builtin.command:
        argv: ["{{ __gpu_host_gpu.nvidia_smi }}", --persistence-mode=0]
      changed_when: true
      when: not __gpu_host_had_persistence | bool and __gpu_host_gpu.devices | selectattr('persistence') | list != []

    - name: Remove the toolkit's copy
      warmpool.k8s.host_release:
        dest: "{{ __gpu_host_record.notes.toolkit_dir }}"
        state: absent
      when: __gpu_host_record.notes.toolkit_dir | length > 0

    - name: Remove the CDI file, whose hooks go with the toolkit
      ansible.builtin.file:
        path: "{{ __gpu_host_cdi_spec }}"
        state: absent
      when: "'toolkit' in __gpu_host_packages.sets"

- name: Remove the role's packages, holds and repositories
  warmpool.k8s.host_packages:
    owner: gpu_host
    manager: "{{ __gpu_host_manager }}"
    state: absent

- name: Remove the role's files
  warmpool.k8s.host_settings:
    owner: gpu_host
    state: absent
  register: __gpu_host_files

- name: Rebuild the initramfs
  ansible.builtin.import_tasks: initramfs.yml

- name: Probe the host again
  ansible.builtin.include_role: {name: warmpool.k8s.host_common, tasks_from: probe, rolespec_validate: false}

- name: Reboot if that is needed and allowed
  ansible.builtin.include_role: {name: warmpool.k8s.host_common, tasks_from: reboot, rolespec_validate: false}
  vars:
    host_common_reboot_reasons: "{{ __gpu_host_plan.reboot_reasons }}"

- name: Probe the rebooted host
  ansible.builtin.include_role: {name: warmpool.k8s.host_common, tasks_from: probe, rolespec_validate: false}
  when: __gpu_host_plan.reboot_reasons | length > 0 and gpu_host_reboot_ok | bool
