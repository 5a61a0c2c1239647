---
minor_changes:
  - workerpool, apply, wait, report - the options ``proof`` and ``settle``. With ``proof=serving``, a pool is not ready
    while anything that can be read keeps actors from starting.
  - report - during a rollout, the table and the page show the old workers that still serve, with their image. Results
    have them in ``readiness.outdated``.
  - All waits - a stall that no rule explains is explained from Warning Events, false conditions, the end of a container's
    log and the controller's last error. Objects that fail alike share one cause.
  - All waits - they end within seconds where the controller is provably absent, and at once on a finished Pod, a failed
    Job, a paused Deployment or ``ProgressDeadlineExceeded``.
  - apply, wait - Jobs are judged. ``apply`` names the objects that it could not judge.
bugfixes:
  - All waits, report - a pod on a Node that is not Ready or is gone no longer counts, nor does one that restarted less than
    10 s ago. A run that was green with such pods is now red.
  - apply - a Job that cannot start or has failed now fails a wait, and so does a StatefulSet whose pods keep an old spec
    under ``OnDelete``. A StatefulSet with a ``partition`` is ready once that is updated.
  - wait - an option that would have no effect is refused, such as ``min_ready`` for a Node or with ``state=absent``, or a
    blank ``name``.
  - wait - ``state=absent`` by selector waits for terminating workers, as it does by name.
  - workerpool - a pool where no actor can start says so in its verdict.
  - workerpool - a new toleration for the pool's own sandbox class is waited for.
  - workerpool - a Deployment that ``--cascade=orphan`` left behind no longer fails the wait, as the controller adopts it.
  - workerpool - the cause of a Pending worker names a cordon, or the label that a microVM pool needs.
  - All waits - when the API server falls silent, no cause is stated that was not seen.
