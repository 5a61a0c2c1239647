---
- name: Reboot
  ansible.builtin.reboot:
    msg: "{{ host_common_owner }}: {{ host_common_reboot_reasons | join(' ') }}"
    reboot_timeout: "{{ host_common_reboot_timeout | int }}"
    # ssh answers before the boot is over. A degraded system is judged by the checks that follow.
    test_command: sh -c 'systemctl is-system-running --wait | grep -Eq "running|degraded"'
  when: host_common_reboot_reasons | length > 0 and host_common_reboot_ok | bool

- name: Report that a reboot is owed
  ansible.builtin.debug:
    msg: >-
      A reboot is owed. {{ host_common_reboot_reasons | join(' ') }}
      Reboot this host, or allow it with {{ host_common_owner }}_reboot_ok.
  when: host_common_reboot_reasons | length > 0 and not host_common_reboot_ok | bool

- name: Record whether a reboot is owed  # noqa: var-naming[no-role-prefix] (the prefix is the calling role's)
  ansible.builtin.set_fact:
    "{{ host_common_owner }}_reboot_required": >-
      {{ host_common_reboot_reasons | length > 0 and not host_common_reboot_ok | bool }}
