---
- name: Gather the host's facts
  ansible.builtin.import_role: {name: warmpool.k8s.host_common, tasks_from: facts}
  vars:
    host_common_role: gvisor_host
    host_common_state_dir: "{{ gvisor_host_state_dir }}"

- name: Prepare the host for gVisor
  when: gvisor_host_state == 'present'
  block:
    - name: Check the host and the variables
      ansible.builtin.import_tasks: preflight.yml

    - name: Set up the kernel
      ansible.builtin.import_tasks: configure.yml

    - name: Install runsc, or remove one that is no longer asked for
      ansible.builtin.include_tasks: "{{ 'install' if gvisor_host_runsc | bool else 'remove_runsc' }}.yml"
      when: >-
        gvisor_host_runsc | bool or __gvisor_host_has_release or __gvisor_host_has_files or __gvisor_host_has_handler
        or __gvisor_host_facts.containerd.restart_owed
      register: __gvisor_host_runsc_step

    - name: Prove the host, unless it was fit and nothing was done
      ansible.builtin.include_tasks: verify.yml
      when: not __gvisor_host_facts.gvisor.usable or __gvisor_host_kernel is changed or __gvisor_host_runsc_step is not skipped

- name: Undo the role's changes
  ansible.builtin.include_tasks: remove.yml
  when: gvisor_host_state == 'absent'

- name: Record that nothing here needs a reboot
  ansible.builtin.set_fact:
    gvisor_host_reboot_required: false
