---
argument_specs:
  facts:
    short_description: Refuse an unsupported host, and set warmpool_host
    description:
      - Gathers the few facts that are missing, requires root, and runs M(warmpool.k8s.host_facts).
      - Every host role starts here, so this also checks the variables that all of them read.
    options:
      host_common_role: &role
        description: The calling role.
        type: str
        required: true
      host_common_state_dir:
        description: The option C(state_dir) of M(warmpool.k8s.host_facts).
        type: str
        default: ""
      warmpool_host_state:
        description: V(absent) undoes what the host roles changed.
        type: str
        choices: [present, absent]
        default: present
      warmpool_state_dir:
        description: Substrate's state directory. Substrate v1 uses C(/var/lib/ate).
        type: str
        default: /var/lib/ateom-gvisor
      warmpool_dense_hosts:
        description: Raise the limits of the neighbour table, for more than about 1000 sandboxes on a host.
        type: bool
        default: false
      warmpool_restart_ok:
        description: Whether containerd may be restarted for a changed handler, and the kubelet for huge pages.
        type: bool
        default: true
      warmpool_reboot_ok:
        description: Whether a host may be rebooted. Otherwise the role says that a reboot is owed.
        type: bool
        default: false
      warmpool_reboot_timeout:
        description: Seconds for a host to come back from a reboot.
        type: int
        default: 900
      warmpool_runtime_classes:
        description: Write a RuntimeClass for each handler.
        type: bool
        default: false
      warmpool_remove_runtime_classes:
        description: Delete a RuntimeClass, which all hosts share, along with its handler.
        type: bool
        default: false
      warmpool_nvidia_smi:
        description: The C(nvidia-smi) to ask. By default it is looked up on C(PATH) and in the usual directories.
        type: str
  drain:
    short_description: Drain a host's Node before the playbook hosts prepares it
    description: Runs M(warmpool.k8s.node_drain) on the controller, if O(warmpool_drain) is set.
    options:
      warmpool_drain:
        description: Drain a host's Node before its roles run, whether or not the host then changes.
        type: bool
        default: false
      warmpool_drain_timeout:
        description: Seconds for the pods to go. Later Substrate releases give an actor 30 minutes.
        type: int
        default: 2100
      warmpool_drain_force:
        description: Also evict pods that no controller will replace.
        type: bool
        default: false
      warmpool_drain_delete_emptydir_data:
        description: Also evict pods with an emptyDir volume.
        type: bool
        default: false
      warmpool_batch_size:
        description: >-
          The hosts of one batch, as a count, a percentage or a list of them. Give it as an extra variable. By default
          one host, then 25% at a time.
        type: raw
  runtime_classes:
    short_description: Write or delete RuntimeClasses
    description: Runs M(warmpool.k8s.apply) on the controller.
    options:
      host_common_runtime_classes:
        description: The classes, each with C(name), its C(handler) if that differs, and its C(overhead) if any.
        type: list
        elements: dict
        required: true
      host_common_state:
        description: Whether they exist.
        type: str
        choices: [present, absent]
        required: true
  restart:
    short_description: Restart a running service if that is allowed
    description: Otherwise says that its restart is owed.
    options:
      host_common_service:
        description: The systemd unit.
        type: str
        required: true
      host_common_restart_reason:
        description: What it does only when it starts, such as V(counts huge pages).
        type: str
        required: true
      host_common_restart_ok:
        description: Whether it may be restarted.
        type: bool
        required: true
  reboot:
    short_description: Reboot if that is allowed
    description: Otherwise says that a reboot is owed.
    options:
      host_common_role: *role
      host_common_reboot_reasons:
        description: A sentence for each reason.
        type: list
        elements: str
        required: true
      host_common_reboot_ok:
        description: Whether the host may be rebooted.
        type: bool
        required: true
      host_common_reboot_timeout:
        description: Seconds for the host to come back. Defaults to C(warmpool_reboot_timeout), else 900.
        type: int
