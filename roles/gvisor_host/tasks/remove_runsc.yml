---
- name: Remove | Take the handler from containerd
  warmpool.k8s.containerd_handlers:
    owner: gvisor_host
    handlers: []
    restart: "{{ gvisor_host_restart_ok }}"
  register: __gvisor_host_containerd

- name: Remove | Undo runsc's links and configuration
  warmpool.k8s.host_settings:
    owner: gvisor_host_runsc
    state: absent

- name: Remove | Delete runsc
  warmpool.k8s.host_release:
    dest: "{{ __gvisor_host_home }}"
    state: absent
