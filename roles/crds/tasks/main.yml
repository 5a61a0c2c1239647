---
- name: Converge the CRDs
  vars:
    __crds_named: "{{ crds_source in ['bundled', 'upstream'] }}"
  warmpool.k8s.crd:
    components: "{{ crds_components }}"
    source: "{{ crds_source if __crds_named | bool else omit }}"
    src: "{{ omit if __crds_named | bool else crds_source }}"
    substrate_set: "{{ crds_substrate_set | default(omit, true) }}"
    base_url: "{{ crds_base_url }}"
    pins: "{{ crds_pins }}"
    state: "{{ crds_state }}"
    force: "{{ crds_force }}"
    wait_timeout: "{{ crds_wait_timeout }}"
  register: __crds_result

- name: Note the CRDs that check mode left uninstalled
  vars:
    __crds_created: "{{ __crds_result.resources | selectattr('action', 'eq', 'created') | map(attribute='name') | list }}"
  ansible.builtin.set_fact:
    crds_pending: "{{ __crds_created if ansible_check_mode else [] }}"
