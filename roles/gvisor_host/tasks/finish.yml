---
- name: Install runsc, or remove one that is no longer asked for
  ansible.builtin.include_tasks: "{{ 'install' if gvisor_host_runsc | bool else 'remove_runsc' }}.yml"
  when: __gvisor_host_manages_runsc

- name: Prove the host
  ansible.builtin.import_tasks: verify.yml
