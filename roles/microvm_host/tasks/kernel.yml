---
- name: Set modules, device rules, huge pages and the state directory
  warmpool.k8s.host_settings: &settings
    owner: microvm_host
    state: "{{ microvm_host_state }}"
    modules: "{{ __microvm_host_plan.modules }}"
    sysctls: "{{ microvm_host_sysctls }}"
    sysctl_minimums: "{{ __microvm_host_plan.sysctl_minimums }}"
    hugepages: "{{ microvm_host_hugepages }}"
    groups: ["{{ microvm_host_group }}"]
    directories: [{path: "{{ microvm_host_state_dir }}"}]
    files: "{{ __microvm_host_plan.files }}"
  register: __microvm_host_kernel

- name: Reboot if that is needed and allowed
  ansible.builtin.include_role: {name: warmpool.k8s.host_common, tasks_from: reboot, rolespec_validate: false}
  vars:
    host_common_reboot_reasons: "{{ __microvm_host_kernel.reboot_reasons }}"

- name: Read the settings back after the reboot
  warmpool.k8s.host_settings: *settings
  register: __microvm_host_rebooted
  when: __microvm_host_kernel.reboot_reasons | length > 0 and microvm_host_reboot_ok | bool and not ansible_check_mode

- name: Require that the reboot helped
  ansible.builtin.fail:
    msg: >-
      A reboot did not help. {{ __microvm_host_rebooted.reboot_reasons | join(' ') }}
      Ask for fewer huge pages or reserve them on the kernel command line; for a module, rebuild the initramfs.
  when: __microvm_host_rebooted.reboot_reasons | default([]) | length > 0

- name: Let the kubelet see the new huge pages
  when: "'hugepages' in __microvm_host_kernel.changes and __microvm_host_rebooted is skipped"
  vars:
    __microvm_host_containerd: "{{ ansible_facts.warmpool_host.containerd }}"
    __microvm_host_kubelet: >-
      {{ 'kubelet' if __microvm_host_containerd.layout == 'containerd' else __microvm_host_containerd.service }}
  block:
    - name: Look for a running kubelet
      ansible.builtin.systemd_service:
        name: "{{ __microvm_host_kubelet }}"
      register: __microvm_host_unit

    - name: Restart the kubelet
      ansible.builtin.systemd_service:
        name: "{{ __microvm_host_kubelet }}"
        state: restarted
      when: __microvm_host_unit.status.ActiveState | default('') == 'active' and microvm_host_restart_ok | bool

    - name: Report that the kubelet's restart is owed
      ansible.builtin.debug:
        msg: "{{ __microvm_host_kubelet }} counts huge pages only when it starts. Restart it."
      when: __microvm_host_unit.status.ActiveState | default('') == 'active' and not microvm_host_restart_ok | bool

- name: Give /dev/kvm its group and mode
  ansible.builtin.file:
    path: /dev/kvm
    group: "{{ microvm_host_group }}"
    mode: "{{ microvm_host_device_mode }}"
  # For a device that was changed by hand. After any other change, udev has just done this.
  when:
    - microvm_host_state == 'present' and ansible_facts.warmpool_host.kvm.usable is true
    - __microvm_host_kernel is not changed
