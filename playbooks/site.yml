---
- name: Install the CRDs
  ansible.builtin.import_playbook: crds.yml

- name: Prepare and label the hosts
  ansible.builtin.import_playbook: hosts.yml

- name: Bring the workloads to proven readiness
  ansible.builtin.import_playbook: workloads.yml
