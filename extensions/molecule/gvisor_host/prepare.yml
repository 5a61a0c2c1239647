---
- name: Give the host a mirror
  hosts: all
  gather_facts: false
  tasks:
    - name: Serve the test releases
      ansible.builtin.command:
        argv: ["{{ playbook_dir }}/../../../tests/hosts/ctl", mirror, "{{ inventory_hostname }}"]
      delegate_to: localhost
      changed_when: true

    - name: Record the bare host
      ansible.builtin.import_tasks: ../../../tests/hosts/molecule/footprint.yml
