---
- name: Compare the cluster with the inputs
  hosts: "{{ query('warmpool.k8s.clusters') }}"
  serial: "{{ lookup('warmpool.k8s.input', 'warmpool_serial', default=0) }}"
  gather_facts: false
  tasks:
    - name: Run the role's entry point drift
      ansible.builtin.import_role: {name: warmpool.k8s.workloads, tasks_from: drift, rolespec_validate: false}
      tags: [drift]
