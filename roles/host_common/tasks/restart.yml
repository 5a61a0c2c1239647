---
- name: Restart | See whether the service runs
  ansible.builtin.systemd_service:
    name: "{{ host_common_service }}"
  register: __host_common_unit

- name: Restart | Restart the service
  ansible.builtin.systemd_service:
    name: "{{ host_common_service }}"
    state: restarted
  when: __host_common_unit.status.ActiveState | default('') == 'active' and host_common_restart_ok | bool

- name: Restart | Report that a restart is owed
  ansible.builtin.debug:
    msg: "{{ host_common_service }} {{ host_common_restart_reason }} only when it starts. Restart it."
  when: __host_common_unit.status.ActiveState | default('') == 'active' and not host_common_restart_ok | bool
