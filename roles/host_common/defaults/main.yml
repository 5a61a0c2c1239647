---
host_common_state_dir: ""
host_common_has_fresh_facts: false
host_common_reboot_timeout: "{{ lookup('warmpool.k8s.input', 'warmpool_reboot_timeout', default=900) }}"
host_common_drain: "{{ lookup('warmpool.k8s.input', 'warmpool_drain', default=false) }}"
host_common_drain_timeout: "{{ lookup('warmpool.k8s.input', 'warmpool_drain_timeout', default=2100) }}"
host_common_drain_force: "{{ lookup('warmpool.k8s.input', 'warmpool_drain_force', default=false) }}"
host_common_drain_delete_emptydir_data: "{{ lookup('warmpool.k8s.input', 'warmpool_drain_delete_emptydir_data', default=false) }}"
