---
- name: Require a fit host
  ansible.builtin.fail:
    msg: "{{ host_common_owner }} cannot use this host. {{ __host_common_problems | join(' ') }}"
  when: __host_common_problems | length > 0
  vars:
    __host_common_problems: >-
      {{ host_common_checks | map('extract', ansible_facts.warmpool_host.checks) | rejectattr('passed')
         | map(attribute='message') | list + host_common_problems }}
