---
- name: Facts | Require a supported host, unless Ansible's facts show one already
  ansible.builtin.include_tasks: require_support.yml
  when: not __host_common_is_supported

- name: Facts | Find out what the host can run
  warmpool.k8s.host_facts:
    nvidia_smi: "{{ lookup('warmpool.k8s.input', 'warmpool_nvidia_smi', default=omit) }}"
    state_dir: "{{ host_common_state_dir | default(omit, true) }}"
