---
- name: Delete the given workloads
  hosts: "{{ query('warmpool.k8s.clusters') }}"
  serial: "{{ lookup('warmpool.k8s.input', 'warmpool_serial', default=0) }}"
  gather_facts: false
  tasks:
    - name: Run the role's entry point teardown
      ansible.builtin.import_role: {name: warmpool.k8s.workloads, tasks_from: teardown, rolespec_validate: false}
      tags: [teardown]
