---
major_changes:
  - Every playbook runs for each host of the group ``warmpool_clusters``, with that cluster's own credentials and inputs.
    Without the group, ``localhost`` is the one cluster.
minor_changes:
  - The playbook and module ``drift`` list what is changed, missing or unmanaged, and the playbook ``export`` writes a
    cluster's objects as inputs.
  - The playbooks take ``warmpool_only``, ``warmpool_exact``, ``warmpool_proof``, ``warmpool_settle``, ``warmpool_waves``,
    ``warmpool_soak``, ``warmpool_on_failure``, ``warmpool_on_busy``, ``warmpool_prune_after``, ``warmpool_prune_limit``
    and ``warmpool_cluster_uid``.
  - A run warns if it found no inputs, or if ``--limit`` leaves out the workloads.
  - "``scale --check`` previews on an empty cluster."
  - "``examples/awx/setup.yml`` sets up AWX with ``awx.awx``, with a nightly drift check, a rolling upgrade and a workflow
    from staging to production."
bugfixes:
  - An undefined variable in a playbook's inputs fails the run by name. It used to count as an empty value, which could
    prune every pool.
  - A variable whose name nearly matches an unset one of the collection's now warns, and a run that would delete or
    disrupt anything fails.
  - "``teardown`` fails under ``warmpool_allow_disruption: false`` if it would end running workers."
  - "``validate`` checks the ``workloads_*`` variables and the inventory's node labels and taints, and so may now fail."
  - "``scale`` fails on a number outside the bounds of the pool's autoscaler."
  - A blank survey answer no longer hides the inventory's value, and pasted manifests add to the inventory's.
