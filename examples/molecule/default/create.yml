---
- name: Start the lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start a control plane with four simulated nodes
      ansible.builtin.command:
        argv:
          - "{{ ansible_playbook_python }}"
          - -m
          - ansible_collections.warmpool.k8s.tests.lab
          - start
          - "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/lab"
      environment:
        PYTHONPATH: "{{ lookup('ansible.builtin.config', 'COLLECTIONS_PATHS') | join(':') }}"
      register: lab
      changed_when: "'Started' in lab.stdout"
