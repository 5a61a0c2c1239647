---
- name: Remove the role's work
  hosts: all
  gather_facts: false
  roles:
    - {role: warmpool.k8s.microvm_host, microvm_host_state: absent}
  tasks:
    - name: Require the bare host's files
      ansible.builtin.import_tasks: ../../../tests/hosts/molecule/footprint.yml

    - name: Require the bare host's settings
      ansible.builtin.shell: |
        set -ex
        systemctl is-active containerd
        [ "$(cat /sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages)" = 0 ]
      changed_when: false
