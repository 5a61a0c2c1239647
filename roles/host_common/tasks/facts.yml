---
- name: Facts | Gather those of Ansible that are missing
  ansible.builtin.setup:
    gather_subset: ["!all", "!min", distribution, platform, user]
  when: >-
    ['os_family', 'architecture'] is not subset(ansible_facts) or ansible_facts.effective_user_id | default(-1) != 0

- name: Facts | Require root on a supported host
  ansible.builtin.fail:
    msg: >-
      {{ host_common_role }} needs root (become: true) on Debian, Ubuntu or RHEL, on x86_64 or arm64. This is
      {{ ansible_facts.user_id }} on {{ ansible_facts.distribution }}, {{ ansible_facts.architecture }}.
  when: >-
    ansible_facts.effective_user_id != 0
    or ansible_facts.os_family not in ['Debian', 'RedHat']
    or ansible_facts.architecture not in ['x86_64', 'aarch64']

- name: Facts | Find out what the host can run
  warmpool.k8s.host_facts:
    nvidia_smi: "{{ lookup('warmpool.k8s.input', 'warmpool_nvidia_smi', default=omit) }}"
    state_dir: "{{ host_common_state_dir | default(omit, true) }}"
