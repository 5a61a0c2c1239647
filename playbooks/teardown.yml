---
- name: Delete the given workloads
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Run the role's entry point teardown
      ansible.builtin.import_role:
        name: warmpool.k8s.workloads
        tasks_from: teardown
      tags: [teardown]
