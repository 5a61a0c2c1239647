---
# A Substrate actor gets its GPU only if runsc lists the driver, containerd passes the GPU to the worker, and the
# worker finds the toolkit and the driver's libraries. If one is missing, the worker still looks ready.
- name: Actors | Find what keeps the GPUs from Substrate's actors
  ansible.builtin.set_fact:
    __gpu_host_driver_obstacles: "{{ __gpu_host_driver_rules | selectattr('applies') | map(attribute='msg') | list }}"
    gpu_host_actor_obstacles: >-
      {{ (__gpu_host_driver_rules + __gpu_host_worker_rules) | selectattr('applies') | map(attribute='msg') | list }}
  vars:
    __gpu_host_runsc: "{{ 'The runsc of gpu_host_runsc_drivers' if gpu_host_runsc_drivers else 'runsc ' ~ gpu_host_runsc_version }}"
    __gpu_host_nearest: "{{ __gpu_host_runsc_drivers | warmpool.k8s.nearest_drivers(__gpu_host_version or '0') }}"
    __gpu_host_library_advice: >-
      {{ "Give Substrate's controller ATE_NVIDIA_DRIVER_ROOT=" ~ __gpu_host_gpu.library_dir | dirname
         if __gpu_host_gpu.library_dir | string is search('/lib64$')
         else 'In the worker image, make /usr/local/nvidia/lib64 a link to that directory' }}
    __gpu_host_driver_rules:
      - applies: >-
          {{ '.' in __gpu_host_version and __gpu_host_version | warmpool.k8s.runsc_spelling
                                           not in __gpu_host_runsc_drivers | map('warmpool.k8s.runsc_spelling') }}
        msg: >-
          {{ __gpu_host_runsc }} does not list the driver {{ __gpu_host_version }}, so every GPU actor would fail.
          The nearest that work: {{ __gpu_host_nearest | join(', ') }}. Install one with gpu_host_driver_version, or
          name the runsc of your SandboxConfig in gpu_host_runsc_version.
      - applies: "{{ __gpu_host_version is match('[0-9]+$') }}"
        msg: >-
          Branch {{ __gpu_host_version }} installs its newest driver, and GPU actors fail on one that runsc does not list.
          {{ __gpu_host_runsc }} lists these in or near that branch:
          {{ (__gpu_host_runsc_drivers | select('match', __gpu_host_version ~ '[.]') | list or __gpu_host_nearest) | join(', ') }}.
          Set gpu_host_driver_version to one of them.
    __gpu_host_worker_rules:
      - applies: >-
          {{ gpu_host_device_plugin_strategy == 'envvar' and __gpu_host_containerd.default_handler != 'nvidia'
             and not (gpu_host_default_runtime | bool and __gpu_host_sets_handler) }}
        msg: >-
          Workers have no runtimeClassName, so the device plugin's default strategy gives them no GPU, and Substrate
          starts their actors without one.
          {{ 'Set gpu_host_default_runtime' if __gpu_host_sets_handler else 'Make nvidia the default runtime' }}, or run
          the plugin with deviceListStrategy cdi-cri and set gpu_host_device_plugin_strategy to that.
      - applies: >-
          {{ gpu_host_device_plugin_strategy == 'cdi-cri' and not __gpu_host_containerd.cdi
             and not (gpu_host_cdi | bool and __gpu_host_sets_handler and __gpu_host_containerd_has_cdi) }}
        msg: "The device plugin's strategy cdi-cri needs CDI: containerd 1.7 or later, and gpu_host_cdi."
      - applies: "{{ __gpu_host_gpu.library_dir not in [none, gpu_host_worker_library_dir.rstrip('/')] }}"
        msg: >-
          Workers get the driver's libraries in {{ __gpu_host_gpu.library_dir }}, and Substrate searches only
          {{ gpu_host_worker_library_dir }}.
          {{ __gpu_host_library_advice }},
          and set gpu_host_worker_library_dir to {{ __gpu_host_gpu.library_dir }}.
      - applies: "{{ not __gpu_host_toolkit_dir }}"
        msg: Workers mount nvidia-ctk from the host, and gpu_host_toolkit_dir is empty. Set it to /usr/local/nvidia/toolkit.
      - applies: "{{ __gpu_host_gpu.devices | map(attribute='mig') is any }}"
        msg: gVisor does not support MIG. Turn it off on the GPUs that actors use.
