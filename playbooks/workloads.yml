---
- name: Bring the workloads to proven readiness
  hosts: localhost
  gather_facts: false
  vars:
    # So that --check can preview an empty cluster, with a warning. A fact from the role crds outranks this.
    crds_pending: ["*"]
  roles:
    - role: warmpool.k8s.workloads
      tags: [workloads]
