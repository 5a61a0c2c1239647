---
# Before the packages, so that the IMEX service never starts.
# For the next boot, host_settings writes the modules to /etc/modules-load.d/warmpool-gpu_host.conf.
- name: Configure | Write the boot unit, nouveau's blacklist and the mask of IMEX
  warmpool.k8s.host_settings:
    owner: gpu_host
    modules: "{{ __gpu_host_infiniband_modules if __gpu_host_is_nvlink_5 else [] }}"
    files: >-
      {{ __gpu_host_unit_files
         + ([__gpu_host_nouveau_blacklist] if __gpu_host_owns_driver else [])
         + ([__gpu_host_imex_mask] if __gpu_host_imex == 'compute_domains' else []) }}
    directories: "{{ [{'path': __gpu_host_toolkit_dir | dirname}] if __gpu_host_toolkit_dir else [] }}"
    notes:
      had_persistence: "{{ __gpu_host_had_persistence | bool }}"
      toolkit_dir: "{{ __gpu_host_toolkit_dir }}"
  register: __gpu_host_files

- name: Configure | Rebuild the initramfs
  ansible.builtin.import_tasks: initramfs.yml

- name: Configure | Install and hold the container toolkit, the fabric manager and IMEX
  warmpool.k8s.host_packages:
    owner: gpu_host
    manager: "{{ __gpu_host_manager }}"
    sets: "{{ [__gpu_host_toolkit_set] + (__gpu_host_fabric_sets if __gpu_host_version else []) }}"
  register: __gpu_host_packages
  vars:
    __gpu_host_toolkit_set:
      name: toolkit
      packages: "{{ __gpu_host_toolkit_packages }}"
      hold: true
      adopt: true
      repository: "{{ __gpu_host_toolkit_repository if gpu_host_toolkit_mirror else omit }}"
    # A set with no packages is removed.
    __gpu_host_fabric_sets:
      - name: infiniband
        packages: "{{ __gpu_host_infiniband_packages if __gpu_host_is_nvlink_5 else [] }}"
        adopt: true
      - name: fabric_manager
        packages: "{{ __gpu_host_fabric_manager_packages if __gpu_host_needs_fabric_manager else [] }}"
        hold: true
        repository: "{{ __gpu_host_cuda_repository if __gpu_host_uses_cuda_repository else omit }}"
      - name: subnet_manager
        packages: "{{ __gpu_host_subnet_manager_packages if __gpu_host_is_nvlink_5 else [] }}"
        hold: true
        repository: "{{ __gpu_host_cuda_repository if __gpu_host_uses_cuda_repository else omit }}"
      - name: imex
        packages: "{{ __gpu_host_imex_packages if __gpu_host_imex != 'none' else [] }}"
        hold: true
        repository: "{{ __gpu_host_cuda_repository if __gpu_host_uses_cuda_repository else omit }}"

- name: Configure | Copy the toolkit to where Substrate looks
  ansible.builtin.import_tasks: toolkit_copy.yml

- name: Configure | Stop the host's IMEX service, in whose place ComputeDomains run their own
  ansible.builtin.systemd_service:
    name: nvidia-imex.service
    state: stopped
  when: __gpu_host_imex == 'compute_domains' and not (ansible_check_mode and __gpu_host_files is changed)

- name: Configure | Start the services
  ansible.builtin.include_tasks: services.yml
  when:
    - __gpu_host_driver_answers
    - not (ansible_check_mode and (__gpu_host_files is changed or __gpu_host_packages is changed))

- name: Configure | Give containerd the handler nvidia
  warmpool.k8s.containerd_handlers:
    owner: gpu_host
    handlers: "{{ [__gpu_host_handler] if __gpu_host_sets_handler else [] }}"
    restart: "{{ gpu_host_restart_ok }}"

- name: Configure | Let k3s or RKE2 find the toolkit, and add the handler itself
  ansible.builtin.include_role: {name: warmpool.k8s.host_common, tasks_from: restart}
  vars:
    host_common_service: "{{ __gpu_host_containerd.service }}"
    host_common_restart_reason: adds the handler nvidia
    host_common_restart_ok: "{{ gpu_host_restart_ok }}"
  when: gpu_host_containerd | bool and not __gpu_host_sets_handler and 'nvidia' not in __gpu_host_containerd.handlers

- name: Configure | Refresh the facts
  warmpool.k8s.host_facts:
    nvidia_smi: "{{ lookup('warmpool.k8s.input', 'warmpool_nvidia_smi', default=omit) }}"
