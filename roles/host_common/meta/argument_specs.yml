---
argument_specs:
  probe:
    short_description: Refuse an unsupported host, and set warmpool_host
    description: Gathers the few facts that are missing, requires root, and runs M(warmpool.k8s.host_facts).
    options:
      host_common_owner: &owner
        description: The calling role.
        type: str
        required: true
      host_common_probe:
        description: The options C(state_dir) and C(nvidia_smi) of M(warmpool.k8s.host_facts).
        type: dict
        default: {}
      host_common_nvidia_smi:
        description: The C(nvidia-smi) to ask if the caller names none. Defaults to C(warmpool_nvidia_smi).
        type: str
  require:
    short_description: Fail with every problem of the host at once
    description: Fails unless the named checks passed and the caller has found no problem.
    options:
      host_common_owner: *owner
      host_common_checks:
        description: Keys of C(warmpool_host.checks).
        type: list
        elements: str
        required: true
      host_common_problems:
        description: The caller's own findings, each a sentence with the way out.
        type: list
        elements: str
        default: []
  containerd:
    short_description: Make the caller's containerd handlers exactly a list
    description: Runs M(warmpool.k8s.containerd_handlers).
    options:
      host_common_owner: *owner
      host_common_handlers:
        description: The handlers. V([]) removes the caller's.
        type: list
        elements: dict
        required: true
      host_common_restart:
        description: Whether containerd may be restarted.
        type: bool
        default: true
  runtime_classes:
    short_description: Write or delete RuntimeClasses
    description: Runs M(warmpool.k8s.apply) on the controller.
    options:
      host_common_runtime_classes:
        description: The manifests.
        type: list
        elements: dict
        required: true
      host_common_state:
        description: Whether they exist.
        type: str
        choices: [present, absent]
        required: true
  reboot:
    short_description: Reboot if there is a reason and it is allowed
    description: Otherwise says that a reboot is owed. Sets the fact C(OWNER_reboot_required).
    options:
      host_common_owner: *owner
      host_common_reboot_reasons:
        description: A sentence for each reason.
        type: list
        elements: str
        required: true
      host_common_reboot_ok:
        description: Whether the host may be rebooted.
        type: bool
        default: false
      host_common_reboot_timeout:
        description: Seconds for the host to come back. Defaults to C(warmpool_reboot_timeout), else 900.
        type: int
