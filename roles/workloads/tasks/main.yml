---
- name: Check, apply and prove the workloads
  warmpool.k8s.apply:
    role_options: workloads/main  # That entry point's variables; see meta/argument_specs.yml.
    pending_crds: "{{ crds_pending | default([]) }}"
  register: workloads_result
