---
# Reads the cluster and changes nothing. With report_require_ready=true it fails unless all is ready. See docs/report.md.
- name: Report on the fleet
  hosts: localhost
  gather_facts: false
  roles:
    - role: warmpool.k8s.report
      tags: [report, status]
