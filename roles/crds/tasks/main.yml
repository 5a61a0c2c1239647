---
- name: Converge the CRDs
  warmpool.k8s.crd:
    role_options: crds/main  # That entry point's variables; see meta/argument_specs.yml.
  register: __crds_result

- name: Note the CRDs that check mode left uninstalled
  vars:
    __crds_created: "{{ __crds_result.resources | selectattr('action', 'eq', 'created') | map(attribute='name') | list }}"
  ansible.builtin.set_fact:
    crds_pending: "{{ __crds_created if ansible_check_mode else [] }}"
