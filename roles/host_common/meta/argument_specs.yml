---
argument_specs:
  facts:
    short_description: Refuse an unsupported host, and set warmpool_host
    description: Runs M(warmpool.k8s.host_facts), with the few of Ansible's facts that are missing, and requires root.
    options:
      host_common_role: &role
        description: The calling role.
        type: str
        required: true
      host_common_state_dir:
        description: The option C(state_dir) of M(warmpool.k8s.host_facts).
        type: str
        default: ""
      host_common_has_fresh_facts:
        description: The play has just set C(warmpool_host), so it is gathered again only for another state directory.
        type: bool
        default: false
  drain:
    short_description: Drain a host's Node before the playbook hosts prepares it
    description: Runs M(warmpool.k8s.node_drain) on the controller, if C(warmpool_drain) is set.
    options:
      host_common_drain:
        description: >-
          Drain a host's Node before its roles run, whether or not the host then changes. Defaults to
          C(warmpool_drain), else V(false).
        type: bool
      host_common_drain_timeout:
        description: >-
          Seconds for the pods to go. Later Substrate releases give an actor 30 minutes. Defaults to
          C(warmpool_drain_timeout), else 2100.
        type: int
      host_common_drain_force:
        description: Also evict pods that no controller will replace. Defaults to C(warmpool_drain_force), else V(false).
        type: bool
      host_common_drain_delete_emptydir_data:
        description: >-
          Also evict pods with an emptyDir volume. Defaults to C(warmpool_drain_delete_emptydir_data), else V(false).
        type: bool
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
