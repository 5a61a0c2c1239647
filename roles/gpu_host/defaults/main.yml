---
gpu_host_state: "{{ lookup('warmpool.k8s.input', 'warmpool_host_state', default='present') }}"
gpu_host_restart_ok: "{{ lookup('warmpool.k8s.input', 'warmpool_restart_ok', default=true) }}"
gpu_host_reboot_ok: "{{ lookup('warmpool.k8s.input', 'warmpool_reboot_ok', default=false) }}"

gpu_host_driver_version: ""
gpu_host_driver_branch: ""
gpu_host_driver_flavour: auto
gpu_host_driver_source: nvidia
gpu_host_driver_packages: []
gpu_host_driver_mirror: https://developer.download.nvidia.com/compute/cuda/repos
gpu_host_driver_key: ""
gpu_host_driver_key_fingerprint: ""
gpu_host_secure_boot_ok: false
gpu_host_persistence: true

gpu_host_toolkit_version: 1.20.0
gpu_host_toolkit_mirror: https://nvidia.github.io/libnvidia-container
gpu_host_toolkit_key: ""
gpu_host_toolkit_key_fingerprint: ""
gpu_host_toolkit_dir: /usr/local/nvidia/toolkit
gpu_host_cdi: true
gpu_host_containerd: true
gpu_host_default_runtime: false
gpu_host_runtime_class: "{{ lookup('warmpool.k8s.input', 'warmpool_runtime_classes', default=false) }}"
gpu_host_remove_runtime_class: "{{ lookup('warmpool.k8s.input', 'warmpool_remove_runtime_classes', default=false) }}"

gpu_host_fabric_manager: auto
gpu_host_imex: auto

gpu_host_actor_checks: auto
gpu_host_runsc_version: "20260803"
gpu_host_runsc_drivers: []
gpu_host_device_plugin_strategy: envvar
gpu_host_worker_library_dir: /usr/local/nvidia/lib64
