---
- name: Validate | Check the manifests and variables
  warmpool.k8s.validate:
    role_options: workloads/validate
    substrate_set: "{{ lookup('warmpool.k8s.input', 'crds_substrate_set', default='') or omit }}"
    inventory: true
    show: true
  register: warmpool_validation  # noqa: var-naming[no-role-prefix] (the playbook's released name)
  # A failed task would print every finding again, as one line of JSON.
  failed_when: warmpool_validation.summary is not defined

- name: Validate | Fail on the findings above
  ansible.builtin.fail:
    msg: "{{ warmpool_validation.summary }}"
  when: warmpool_validation.failure is defined
