---
- name: Set containerd's handlers
  warmpool.k8s.containerd_handlers:
    owner: "{{ host_common_owner }}"
    handlers: "{{ host_common_handlers }}"
    restart: "{{ host_common_restart }}"
  register: __host_common_containerd
