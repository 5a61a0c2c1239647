---
- name: Check the inputs, and install the controllers
  hosts: "{{ query('warmpool.k8s.clusters') }}"
  serial: "{{ lookup('warmpool.k8s.input', 'warmpool_serial', default=0) }}"
  gather_facts: false
  tasks:
    - name: Find a slip in the variables before anything is written
      warmpool.k8s.check_inputs:
        roles: [controllers, crds, workloads, report]
        connect: true
      register: __warmpool_inputs  # The machines of a cluster that fails here are left out.
      tags: [inputs, controllers, workloads]

    - name: Run the role controllers
      ansible.builtin.import_role: {name: warmpool.k8s.controllers, rolespec_validate: false}
      vars:
        controllers_wait: false  # A node plugin may need the labels that its node gets below.
      tags: [controllers]

- name: Install the CRDs
  ansible.builtin.import_playbook: crds.yml

- name: Prepare and label the hosts
  ansible.builtin.import_playbook: hosts.yml

- name: Bring the workloads to proven readiness
  hosts: "{{ query('warmpool.k8s.clusters') }}"
  serial: "{{ lookup('warmpool.k8s.input', 'warmpool_serial', default=0) }}"
  gather_facts: false
  tasks:
    - name: Prove the controllers
      ansible.builtin.import_role: {name: warmpool.k8s.controllers, tasks_from: verify, rolespec_validate: false}
      tags: [controllers]

    - name: Converge, and report even after a failure
      block:
        - name: Converge the workloads
          ansible.builtin.import_role: {name: warmpool.k8s.workloads, rolespec_validate: false}
          tags: [workloads]
      always:
        - name: Report on the fleet
          ansible.builtin.import_role: {name: warmpool.k8s.report, rolespec_validate: false}
          tags: [report, status]
