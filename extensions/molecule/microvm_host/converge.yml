---
- name: Make a microVM host with Kata
  hosts: all
  gather_facts: false
  pre_tasks:
    - name: Take the checksum of the test release
      ansible.builtin.shell: sha256sum /srv/mirror/kata/4.1.0/*
      register: release
      check_mode: false
      changed_when: false
  roles:
    - role: warmpool.k8s.microvm_host
      microvm_host_nested: false
      microvm_host_group: vmm
      microvm_host_hugepages: {2Mi: 8}
      microvm_host_kata: true
      microvm_host_kata_mirror: http://127.0.0.1:8080/kata
      microvm_host_kata_checksum: "sha256:{{ release.stdout.split()[0] }}"
  tasks:
    - name: Require that check mode changed nothing
      when: ansible_check_mode
      check_mode: false
      ansible.builtin.import_tasks: ../../../tests/hosts/molecule/footprint.yml
