---
- name: Check the host and the variables
  ansible.builtin.include_role: {name: warmpool.k8s.host_common, tasks_from: require, rolespec_validate: false}
  vars:
    host_common_checks: []
    host_common_problems: "{{ __gpu_host_plan.problems }}"

- name: Install the driver
  ansible.builtin.include_tasks: driver.yml
  when: __gpu_host_plan.driver_sets | length > 0

- name: Set up what surrounds the driver
  ansible.builtin.include_tasks: configure.yml

- name: Reboot if that is needed and allowed
  ansible.builtin.include_role: {name: warmpool.k8s.host_common, tasks_from: reboot, rolespec_validate: false}
  vars:
    host_common_reboot_reasons: "{{ __gpu_host_plan.reboot_reasons }}"

- name: Go on with the driver that the reboot loaded
  ansible.builtin.include_tasks: rebooted.yml
  when: __gpu_host_plan.reboot_reasons | length > 0 and gpu_host_reboot_ok | bool and not ansible_check_mode

- name: Prove the host
  ansible.builtin.include_role: {name: warmpool.k8s.host_common, tasks_from: require, rolespec_validate: false}
  vars:
    host_common_checks: []
    host_common_problems: "{{ __gpu_host_plan.faults + __gpu_host_plan.problems }}"
  when: not gpu_host_reboot_required | bool and not ansible_check_mode
