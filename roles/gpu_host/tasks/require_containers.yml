---
# Runs before the first change, and again at the end: only a loaded driver shows that a host is for ComputeDomains.
- name: Require a containerd and a driver that can serve the containers
  ansible.builtin.fail:
    msg: "gpu_host cannot use this host. {{ __gpu_host_problems | join(' ') }}"
  when: __gpu_host_problems | length > 0
  vars:
    __gpu_host_problems: >-
      {{ (__gpu_host_containerd.problems if gpu_host_containerd | bool else [])
         + __gpu_host_rules | selectattr('refuse_if') | map(attribute='msg') | list }}
    __gpu_host_rules:
      - refuse_if: >-
          {{ gpu_host_containerd | bool and gpu_host_default_runtime | bool
             and __gpu_host_containerd.layout != 'containerd' and __gpu_host_containerd.default_handler != 'nvidia' }}
        msg: "{{ __gpu_host_containerd.layout }} picks the default handler: give it default-runtime: nvidia."
      - refuse_if: >-
          {{ __gpu_host_imex == 'compute_domains' and __gpu_host_version not in ['', '570']
             and __gpu_host_version is version('570.158.01', '<') }}
        msg: "ComputeDomains need driver 570.158.01 or later, not {{ __gpu_host_version }}."
      - refuse_if: >-
          {{ __gpu_host_imex == 'compute_domains' and gpu_host_containerd | bool
             and not (gpu_host_cdi | bool and __gpu_host_containerd_has_cdi) }}
        msg: "ComputeDomains need CDI: containerd 1.7 or later, and gpu_host_cdi."
