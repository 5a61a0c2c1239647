---
# Before the packages, so that the IMEX service never starts.
- name: Write the boot unit, nouveau's blacklist and the mask of IMEX
  warmpool.k8s.host_settings:
    owner: gpu_host
    modules: "{{ __gpu_host_plan.modules }}"
    files: "{{ __gpu_host_plan.files }}"
    directories: "{{ [{'path': __gpu_host_toolkit_dir | dirname}] if __gpu_host_toolkit_dir else [] }}"
    notes:
      had_persistence: "{{ __gpu_host_had_persistence | bool }}"
      toolkit_dir: "{{ __gpu_host_toolkit_dir }}"
  register: __gpu_host_files

- name: Rebuild the initramfs
  ansible.builtin.import_tasks: initramfs.yml

- name: Install the container toolkit, the fabric manager and IMEX
  warmpool.k8s.host_packages:
    owner: gpu_host
    manager: "{{ __gpu_host_manager }}"
    sets: "{{ __gpu_host_plan.software_sets }}"
  register: __gpu_host_packages

- name: Copy the toolkit to where Substrate looks
  ansible.builtin.import_tasks: toolkit_copy.yml

- name: Stop the host's IMEX service, in whose place ComputeDomains run their own
  ansible.builtin.systemd_service:
    name: nvidia-imex.service
    state: stopped
  when: __gpu_host_plan.masks_imex and not (ansible_check_mode and __gpu_host_files is changed)

- name: Start the services
  ansible.builtin.include_tasks: services.yml
  when:
    - __gpu_host_plan.driver_answers
    - not (ansible_check_mode and (__gpu_host_files is changed or __gpu_host_packages is changed))

- name: Set containerd's handler
  ansible.builtin.import_tasks: containerd.yml

- name: Probe the configured host
  ansible.builtin.include_role: {name: warmpool.k8s.host_common, tasks_from: probe, rolespec_validate: false}
