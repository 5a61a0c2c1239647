---
- name: Restart the kubelet, or the k3s or RKE2 that embeds it
  ansible.builtin.import_role: {name: warmpool.k8s.host_common, tasks_from: restart}
  vars:
    host_common_service: >-
      {{ 'kubelet' if __microvm_host_facts.containerd.layout == 'containerd' else __microvm_host_facts.containerd.service }}
    host_common_restart_reason: counts huge pages
    host_common_restart_ok: "{{ microvm_host_restart_ok }}"
