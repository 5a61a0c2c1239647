---
- name: Bring the workloads to proven readiness
  hosts: localhost
  gather_facts: false
  roles:
    - role: warmpool.k8s.workloads
      tags: [workloads]
