---
- name: Give the host a mirror and stand-ins for a kernel
  hosts: all
  gather_facts: false
  tasks:
    - name: Serve the test releases
      ansible.builtin.command:
        argv: ["{{ playbook_dir }}/../../../tests/hosts/ctl", mirror, "{{ inventory_hostname }}"]
      delegate_to: localhost
      changed_when: true

    - name: Install the stand-ins
      ansible.builtin.script: ../../../tests/hosts/pretend-kernel

    - name: Record the bare host
      ansible.builtin.import_tasks: ../../../tests/hosts/molecule/footprint.yml
