---
- name: Facts | Find out what the host can run
  warmpool.k8s.host_facts:
    gather_subset: "{{ [] if __host_common_is_supported else ['!all', '!min', 'distribution', 'platform', 'user'] }}"
    nvidia_smi: "{{ lookup('warmpool.k8s.input', 'warmpool_nvidia_smi', default=omit) }}"
    state_dir: "{{ host_common_state_dir | default(omit, true) }}"
  when: not host_common_has_fresh_facts or host_common_state_dir not in ['', ansible_facts.warmpool_host.state_dir]

- name: Facts | Require root on a supported host
  ansible.builtin.fail:
    msg: >-
      {{ host_common_role }} needs root (become: true) on Debian, Ubuntu or RHEL, on x86_64 or arm64. This is
      {{ ansible_facts.user_id }} on {{ ansible_facts.distribution }}, {{ ansible_facts.architecture }}.
  when: not __host_common_is_supported
