---
minor_changes:
  - node, node_drain - the option ``allow_disruption`` refuses a change that evicts running pods or leaves a pool without a node.
  - node_drain - ``on_busy`` protects the actors on the drained nodes' workers.
  - node_drain - ``require_room`` refuses a drain whose workers fit nowhere else, and ``prove_pools`` waits for the nodes' pools.
  - node_drain - a cordon has an ``owner``, and stays until each of its owners has given it back.
  - node, node_drain - ``nodes`` takes plain names, for ``node`` with ``state=absent``.
  - workerpool, apply, node_drain - warn, in check mode and before the write, of workers that will not fit and of a rollout without room to surge.
  - The playbook ``maintenance`` empties the Nodes of the limited hosts, and gives them back.
  - The drain of the playbook ``hosts`` honours ``warmpool_on_busy``.
bugfixes:
  - node_drain - the warning names the caches that lose a master or workers.
  - node_drain - a pod that comes back despite the cordon is named in a warning, and no longer evicted until the timeout.
  - node_drain - an eviction whose reply is lost is counted.
  - node_drain - a drain whose cordon someone lifts now fails and returns ``cordoned=false``. It used to end green.
  - node - a ``NoExecute`` taint, and the removal of a label that a pool or a cache selects, name what they hit.
  - The playbooks ``hosts`` and ``site`` now fail where a drain or a taint would evict pods under ``warmpool_allow_disruption=false``, or while a variable looks misspelt.
