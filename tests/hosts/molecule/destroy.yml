---
- name: Destroy the test host
  hosts: all
  gather_facts: false
  tasks:
    - name: Run ctl down
      ansible.builtin.command:
        argv: ["{{ playbook_dir }}/../ctl", down, "{{ inventory_hostname }}"]
      delegate_to: localhost
      changed_when: true
