---
host_common_probe: {}
host_common_nvidia_smi: "{{ warmpool_nvidia_smi | default('') }}"
host_common_problems: []
host_common_restart: true
host_common_reboot_ok: false
host_common_reboot_timeout: "{{ warmpool_reboot_timeout | default(900) }}"
