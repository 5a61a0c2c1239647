---
minor_changes:
  - apply, workerpool - add ``on_busy``, ``actor_template`` and ``substrate_api``. With ``fail``, ``wait`` or ``suspend``,
    a scale-down, a rollout or a deletion crashes no actor. They need the Python packages grpcio and grpcio-reflection.
  - workerpool_info - add ``actors``, which counts busy and idle workers, and return each pool's ``image``.
  - examples/rbac - add the rights for actors, ActorTemplates, autoscalers and the Secret ``warmpool-recreate``.
