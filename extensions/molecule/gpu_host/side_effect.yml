---
- name: Remove the role's work
  hosts: all
  gather_facts: false
  roles:
    - {role: warmpool.k8s.gpu_host, gpu_host_state: absent}
  tasks:
    - name: Require the bare host's files
      ansible.builtin.import_tasks: ../../../tests/hosts/molecule/footprint.yml

    - name: Require the bare host's packages and initramfs
      ansible.builtin.shell: |
        set -ex
        dpkg --get-selections >/tmp/packages
        diff /root/packages /tmp/packages
        if grep nouveau /boot/pretend-initramfs; then exit 1; fi
        test ! -e /var/run/cdi/nvidia.yaml
        systemctl is-active containerd
      changed_when: false

    - name: Require that the module, which is still loaded, is reported
      ansible.builtin.assert:
        that: gpu_host_reboot_required and warmpool_host.gpu.state == 'no_driver'
