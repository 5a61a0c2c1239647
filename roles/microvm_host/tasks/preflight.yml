---
- name: Look for the snapshotter that Firecracker needs
  ansible.builtin.command:
    argv: ["{{ ansible_facts.warmpool_host.containerd.path | dirname }}/ctr", plugins, list, id==devmapper]
  register: __microvm_host_devmapper
  check_mode: false
  changed_when: false
  failed_when: false
  when:
    - microvm_host_kata | bool and 'kata-fc' in microvm_host_kata_handlers
    - ansible_facts.warmpool_host.containerd.installed and ansible_facts.warmpool_host.containerd.layout == 'containerd'

- name: Check the host and the variables
  ansible.builtin.include_role: {name: warmpool.k8s.host_common, tasks_from: require, rolespec_validate: false}
  vars:
    host_common_checks: "{{ __microvm_host_plan.checks_before }}"
    host_common_problems: >-
      {{ __microvm_host_plan.problems
         + ([] if __microvm_host_devmapper is skipped or 'ok' in __microvm_host_devmapper.stdout.split()
            else ["kata-fc needs containerd's devmapper snapshotter. Set that up first, or choose another handler."]) }}
