---
- name: Probe the rebooted host
  ansible.builtin.include_role: {name: warmpool.k8s.host_common, tasks_from: probe, rolespec_validate: false}

# Only a loaded driver tells of the fabric, and so whether its manager or IMEX is needed.
- name: Set up what surrounds the driver
  ansible.builtin.include_tasks: configure.yml
