---
- name: Set the handler nvidia
  ansible.builtin.include_role: {name: warmpool.k8s.host_common, tasks_from: containerd, rolespec_validate: false}
  vars:
    host_common_handlers: "{{ __gpu_host_plan.handlers }}"

- name: Let k3s or RKE2 find the toolkit, and add the handler itself
  when:
    - gpu_host_state == 'present' and gpu_host_containerd | bool
    - __gpu_host_containerd.layout != 'containerd' and 'nvidia' not in __gpu_host_containerd.handlers
  block:
    - name: See whether it runs
      ansible.builtin.systemd_service:
        name: "{{ __gpu_host_containerd.service }}"
      register: __gpu_host_rancher

    - name: Restart it
      ansible.builtin.systemd_service:
        name: "{{ __gpu_host_containerd.service }}"
        state: restarted
      when: __gpu_host_rancher.status.ActiveState == 'active' and gpu_host_restart_ok | bool

    - name: Report that its restart is owed
      ansible.builtin.debug:
        msg: "{{ __gpu_host_containerd.service }} adds the handler nvidia only when it starts. Restart it."
      when: __gpu_host_rancher.status.ActiveState == 'active' and not gpu_host_restart_ok | bool
