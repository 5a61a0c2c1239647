---
- name: Make a gVisor host with a runtime of its own
  hosts: all
  gather_facts: false
  roles:
    - role: warmpool.k8s.gvisor_host
      gvisor_host_sysctls: {net.core.somaxconn: 8192}
      gvisor_host_runsc: true
      gvisor_host_mirror: http://127.0.0.1:8080/gvisor
      gvisor_host_runsc_config: {network: host, debug: false}
  tasks:
    - name: Require that check mode changed nothing
      when: ansible_check_mode
      check_mode: false
      ansible.builtin.import_tasks: ../../../tests/hosts/molecule/footprint.yml
