---
- name: Facts | Gather those of Ansible that the roles read
  ansible.builtin.setup:
    gather_subset: ["!all", "!min", distribution, platform, user]

- name: Facts | Require root on a supported host
  ansible.builtin.fail:
    msg: >-
      {{ host_common_role }} needs root (become: true) on Debian, Ubuntu or RHEL, on x86_64 or arm64. This is
      {{ ansible_facts.user_id }} on {{ ansible_facts.distribution }}, {{ ansible_facts.architecture }}.
  when: not __host_common_is_supported
