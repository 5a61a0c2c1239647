---
- name: Install the CRDs
  hosts: localhost
  gather_facts: false
  roles:
    - role: warmpool.k8s.crds
      tags: [crds]
