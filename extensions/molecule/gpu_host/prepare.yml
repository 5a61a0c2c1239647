---
- name: Give the host a stand-in GPU under nouveau, NVSwitches and a mirror
  hosts: all
  gather_facts: false
  tasks:
    - name: Equip the host
      ansible.builtin.command:
        argv: [python, -m, ansible_collections.warmpool.k8s.tests.hosts.gpu.equip, "{{ inventory_hostname }}", hgx]
      delegate_to: localhost
      changed_when: true

    - name: Record the bare host's packages
      ansible.builtin.shell: dpkg --get-selections >/root/packages
      changed_when: true

    - name: Record the bare host's files
      ansible.builtin.import_tasks: ../../../tests/hosts/molecule/footprint.yml
