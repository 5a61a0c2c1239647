---
- name: Use the host after a reboot
  hosts: all
  gather_facts: false
  tasks:
    - name: Reboot
      ansible.builtin.reboot:
        test_command: systemctl is-system-running --wait

    - name: Look at the settings
      ansible.builtin.shell: |
        set -ex
        [ "$(stat -c %G:%a /dev/kvm)" = vmm:660 ]
        [ "$(cat /sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages)" = 8 ]
        ls -d /sys/module/tun /sys/module/vhost_net /sys/module/vhost_vsock
        /usr/bin/udevadm verify /etc/udev/rules.d/99-warmpool-microvm_host.rules
        /opt/kata/runtime-rs/bin/containerd-shim-kata-v2
      changed_when: false

    - name: Probe the host
      warmpool.k8s.host_facts:

    - name: Require KVM and the handler
      ansible.builtin.assert:
        that:
          - warmpool_host.microvm.usable
          - warmpool_host.kvm.nested is false
          - warmpool_host.containerd.handlers == ['kata-qemu-runtime-rs', 'runc']
