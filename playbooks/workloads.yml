---
- name: Bring the workloads to proven readiness
  hosts: "{{ query('warmpool.k8s.clusters') }}"
  serial: "{{ lookup('warmpool.k8s.input', 'warmpool_serial', default=0) }}"
  gather_facts: false
  vars:
    # So that --check can preview an empty cluster, with a warning. A fact from the role crds outranks this.
    crds_pending: ["*"]
  tasks:
    - name: Run the role workloads
      ansible.builtin.import_role: {name: warmpool.k8s.workloads, rolespec_validate: false}
      tags: [workloads]
