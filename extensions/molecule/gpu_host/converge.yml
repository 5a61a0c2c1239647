---
- name: Make a GPU host from a bare one
  hosts: all
  gather_facts: false
  pre_tasks:
    - name: Read the fingerprint of the mirror's key
      ansible.builtin.slurp:
        src: /srv/nvidia/fingerprint
      register: fingerprint
  roles:
    - role: warmpool.k8s.gpu_host
      gpu_host_driver_version: 590.48.01
      gpu_host_actor_checks: require
      gpu_host_worker_library_dir: /usr/lib64
      gpu_host_driver_mirror: file:/srv/nvidia/cuda
      gpu_host_driver_key_fingerprint: "{{ fingerprint.content | b64decode }}"
      gpu_host_toolkit_mirror: file:/srv/nvidia/toolkit
      gpu_host_toolkit_key_fingerprint: "{{ fingerprint.content | b64decode }}"
      gpu_host_default_runtime: true
      gpu_host_imex: compute_domains
      gpu_host_reboot_ok: true
  tasks:
    - name: Require that check mode changed nothing
      when: ansible_check_mode
      check_mode: false
      ansible.builtin.import_tasks: ../../../tests/hosts/molecule/footprint.yml

    - name: Require a fresh fact
      ansible.builtin.assert:
        that:
          - warmpool_host.gpu.state == 'ready' and warmpool_host.gpu.driver_version == '590.48.01'
          - warmpool_host.containerd.default_handler == 'nvidia'
          - "'nvidia' in warmpool_host.containerd.loaded_handlers"
          - not gpu_host_reboot_required
      when: not ansible_check_mode
