---
- name: Install the driver and the kernel's headers
  warmpool.k8s.host_packages:
    owner: gpu_host
    manager: "{{ __gpu_host_manager }}"
    sets: "{{ __gpu_host_plan.driver_sets }}"
  register: __gpu_host_packages

- name: Load the driver
  ansible.builtin.command: modprobe nvidia
  register: __gpu_host_modprobe
  changed_when: __gpu_host_modprobe.rc == 0
  failed_when: false  # The probe that follows says what is wrong.
  when: "'driver' in __gpu_host_packages.sets and not __gpu_host_gpu.loaded_version and not __gpu_host_gpu.nouveau"

- name: Probe the new driver
  ansible.builtin.include_role: {name: warmpool.k8s.host_common, tasks_from: probe, rolespec_validate: false}
  when: __gpu_host_packages is changed or __gpu_host_modprobe is changed
