---
- name: Boot the test host
  hosts: all
  gather_facts: false
  tasks:
    - name: Run ctl up
      ansible.builtin.command:
        argv: ["{{ playbook_dir }}/../ctl", up, "{{ inventory_hostname }}"]
      delegate_to: localhost
      changed_when: true
