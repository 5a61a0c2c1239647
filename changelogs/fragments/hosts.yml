---
minor_changes:
  - The host roles keep their package names, addresses and paths in ``vars/`` and their files in ``templates/``. Each README lists all that its role touches.
  - "``gpu_host_driver_version`` installs an exact driver. One that runsc does not list is refused first, with the nearest that work."
  - "``gpu_host`` names what keeps a GPU from Substrate's actors, and fails on it with ``gpu_host_actor_checks: require``."
  - "``gpu_host`` writes the RuntimeClass ``nvidia`` with ``warmpool_runtime_classes``, unless the cluster has one."
  - "``host_facts`` reports the handlers of the running containerd, the directory of the driver's libraries, and the collection's records."
  - The playbook ``hosts`` is faster on an unchanged gVisor host.
  - "``host_facts`` takes ``gather_subset``, to gather Ansible's own facts in the same task."
breaking_changes:
  - A Node has the label ``warmpool/runtime.HANDLER`` only while its running containerd has that handler.
  - A containerd handler on k0s or MicroK8s is refused. It went to a file that they do not read.
  - "``microvm_host`` refuses Kata's handlers other than qemu on arm64, and ``kata-fc`` on a containerd 2 that does not unpack its images into devmapper."
bugfixes:
  - The host roles work after ``nvidia-ctk runtime configure``, on containerd 2.0.0 to 2.0.5, and on k3s or RKE2 with another ``data-dir``.
  - A handler that containerd would not take is refused before a role's first change.
  - The playbook ``hosts`` runs ``gpu_host`` before ``gvisor_host`` also when an earlier host of the batch has no GPU.
  - "``gpu_host`` gives NVLink 5 boards ``infiniband-diags`` and ``ib_umad``, pins every branch that NVIDIA has a pin for, and names the branches on offer when one is missing."
  - "``kata-clh-runtime-rs`` finds its configuration in Kata releases before 3.30.0."
  - Undoing a file that existed also restores its owner.
