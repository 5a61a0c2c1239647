---
- name: Install | Install and hold the driver, with the kernel's headers
  warmpool.k8s.host_packages:
    owner: gpu_host
    manager: "{{ __gpu_host_manager }}"
    sets: "{{ __gpu_host_prerequisite_sets + (__gpu_host_driver_sets if __gpu_host_installs_driver else []) }}"
  register: __gpu_host_driver
  vars:
    __gpu_host_driver_sets:
      - name: headers
        packages: "{{ __gpu_host_header_packages }}"
      # A set of its own, since apt reads the pin only at the start of a transaction.
      - name: pin
        packages: "{{ __gpu_host_pin_packages if gpu_host_driver_source == 'nvidia' else [] }}"
        repository: "{{ __gpu_host_cuda_repository if __gpu_host_uses_cuda_repository else omit }}"
      - name: driver
        packages: >-
          {{ gpu_host_driver_packages | warmpool.k8s.each_as('names')
             or (__gpu_host_nvidia_driver_packages if gpu_host_driver_source == 'nvidia'
                 else __gpu_host_distribution_driver_packages) }}
        hold: true
        stream: "{{ __gpu_host_driver_stream or omit }}"
        repository: "{{ __gpu_host_cuda_repository if __gpu_host_uses_cuda_repository else omit }}"

- name: Install | Load the driver
  ansible.builtin.command: modprobe nvidia
  register: __gpu_host_modprobe
  changed_when: __gpu_host_modprobe.rc == 0
  failed_when: false  # The facts then say what is wrong.
  when: __gpu_host_owns_driver and not __gpu_host_gpu.loaded_version and not __gpu_host_gpu.nouveau

- name: Install | Refresh the facts  # noqa: no-handler (the next task needs them)
  warmpool.k8s.host_facts:
    nvidia_smi: "{{ lookup('warmpool.k8s.input', 'warmpool_nvidia_smi', default=omit) }}"
  when: __gpu_host_driver is changed or __gpu_host_modprobe is changed
