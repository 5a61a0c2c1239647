---
- name: Look at the host, which has rebooted, without the collection's code
  hosts: all
  gather_facts: false
  tasks:
    - name: Require the devices, the services and the handler
      ansible.builtin.shell: |
        set -ex
        test ! -e /sys/module/nouveau
        test -c /dev/char/195:255 -a -c /dev/nvidia-uvm -a -e /run/nvidia-persistence
        grep 590.48.01 /var/run/cdi/nvidia.yaml
        test ! -L /usr/local/nvidia/toolkit/nvidia-ctk -a -x /usr/local/nvidia/toolkit/nvidia-cdi-hook
        cmp /usr/bin/nvidia-ctk /usr/local/nvidia/toolkit/nvidia-ctk
        for unit in containerd nvidia-fabricmanager nvidia-persistenced; do systemctl is-active $unit; done
        test "$(systemctl is-enabled nvidia-imex)" = masked -a ! -e /run/imex-ran
        containerd config dump >/tmp/dump
        grep 'BinaryName = "/usr/bin/nvidia-container-runtime"' /tmp/dump
        grep 'enable_cdi = true' /tmp/dump
      changed_when: false

    - name: Require that an upgrade moves nothing, though newer versions are on offer (gpu-driver-container 735)
      ansible.builtin.shell: |
        set -ex
        apt-get --yes dist-upgrade
        for package in nvidia-driver-cuda nvidia-fabricmanager libnvidia-nscq nvidia-imex; do
            test "$(dpkg-query --show --showformat '${Version}' $package)" = 590.48.01-1
        done
        test "$(dpkg-query --show --showformat '${Version}' nvidia-container-toolkit-base)" = 1.20.0-1
      changed_when: false
