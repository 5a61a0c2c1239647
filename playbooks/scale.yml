---
- name: Scale one pool
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Run the role's entry point scale
      ansible.builtin.import_role:
        name: warmpool.k8s.workloads
        tasks_from: scale
      tags: [scale]
