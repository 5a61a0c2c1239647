---
release_summary: >-
  Safe to run on a live fleet. One guard sees every deletion, changes can go in waves and roll back, and actors can be
  protected. Some runs that were green by mistake are now red; the breaking changes list them.
minor_changes:
  - apply - add ``waves``, ``soak`` and ``on_failure``; ``workerpool`` has ``on_failure`` too.
  - apply - add ``prune_after``, ``prune_limit``, ``only`` and ``exact``.
  - apply - return the batch's ``disruption``, and each object's ``dependents`` and ``differences``.
  - apply - prune every kind that the user may list.
  - on_immutable - a re-creation that was cut short is completed by the rerun, from the Secret ``warmpool-recreate``.
breaking_changes:
  - >-
    allow_disruption - ``false`` now also refuses to delete a Namespace with content, a running workload, a bound claim,
    a Runtime with a cache, a ComputeDomain with nodes, or a SandboxConfig or Secret in use; to overwrite a
    SandboxConfig's version; and to take an object from another set.
  - apply - a CRD change that would drop fields of stored objects is refused, as by ``crd``.
  - apply - pruning is refused if the batch keeps nothing, or if it would take a Runtime that the inputs keep.
  - apply - a second default SandboxConfig for one class is refused, unless the batch clears the first.
  - A wait fails if someone has overwritten or deleted what the task wrote.
bugfixes:
  - allow_disruption - count only running workers, so that the way back from a bad image is not refused.
  - Every write holds only if the object is as the guard saw it; otherwise it is planned again.
  - apply - remove a key that leaves a Secret's ``stringData``, and fields that ``kubectl apply`` had set.
  - apply - a copied ``warmpool/set`` label no longer makes an object a member of that set.
  - apply - accept a Pod whose RuntimeClass, ServiceAccount or PriorityClass is in the same batch.
  - apply - check mode tries a new manifest by server-side apply, as the real run writes it.
  - on_immutable - ``recreate`` covers every field that the server keeps immutable, and edits written by ``store``.
