---
- name: Install the CRDs
  ansible.builtin.import_playbook: crds.yml

- name: Prepare and label the hosts
  ansible.builtin.import_playbook: hosts.yml

- name: Bring the workloads to proven readiness
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Converge, and report even after a failure
      block:
        - name: Converge the workloads
          ansible.builtin.import_role: {name: warmpool.k8s.workloads}
          tags: [workloads]
      always:
        - name: Report on the fleet
          ansible.builtin.import_role: {name: warmpool.k8s.report}
          tags: [report, status]
