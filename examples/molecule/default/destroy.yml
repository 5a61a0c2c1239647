---
- name: Stop the lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Stop the control plane and remove its files
      ansible.builtin.command:
        argv:
          - "{{ ansible_playbook_python }}"
          - -m
          - ansible_collections.warmpool.k8s.tests.lab
          - stop
          - "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/lab"
      environment:
        PYTHONPATH: "{{ lookup('ansible.builtin.config', 'COLLECTIONS_PATHS') | join(':') }}"
      register: lab
      changed_when: "'Stopped' in lab.stdout"
