---
host_common_state_dir: ""
host_common_reboot_timeout: "{{ warmpool_reboot_timeout | default(900) }}"
