"""The option on_busy, for whatever removes workers."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

from ..common.errors import Failure
from ..common.model import ERROR, WARNING, Api, Finding, Manifest, Result
from ..common.text import counted, listed
from ..entry.task import Task
from ..kinds.core.apis import POD
from ..kinds.core.pods import is_ready
from ..kinds.substrate.pool import KIND as POOL_KIND
from ..kinds.substrate.pool_spec import POOL_LABEL
from ..reconcile.catalog import Catalog
from . import marks
from .access import actor_api
from .api import ActorApi, template_ref
from .fences import DrainFence, Fence, PlaceholderFence
from .lifting import FenceLifter, PodsByPool
from .removal import Removal, WorkersByUid, guests, uid_of
from .vacating import (
    BUSY_HINTS,
    UNKNOWN_HINT,
    ActorRecord,
    Vacancy,
    actors_text,
    call_timeout,
    pod_name,
    stranded_actors,
)

#: Seconds for taking placeholders away: Substrate kills one within a minute of its pod's deletion.
_LIFT_PATIENCE = 90
#: The same after a failure. An interrupted task has only a little longer to live.
_HASTY_LIFT_PATIENCE = 10
_PLANS = {"wait": "wait for that to end", "suspend": "suspend each actor first"}


class ActorProtection:
    """For a task that `protects_actors`. Its methods raise a Failure if Substrate's API cannot be used."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._record = ActorRecord()
        if task.params["actor_template"]:
            template_ref(task.params["actor_template"], "")

    def result(self) -> Result:
        return {"actors": self._record.as_result()}

    def check(self, removals: Sequence[Removal]) -> list[Finding]:
        """The verdict before any write, also for check mode. An error refuses."""
        api = self._api  # Even if no worker is to go, so that a fault shows before the day that one is.
        found = self._task.client.each(lambda removal: removal.pods(), removals)
        if not any(len(pods) > removal.keep or removal.nodes for removal, pods in zip(removals, found)):
            return []
        if not self._task.params["wait_timeout"]:
            raise Failure("Invalid", "on_busy takes time to fence workers, so wait_timeout must be above 0.")
        fence, workers = self._fence(api, marks.new_run_id(0)), api.workers()
        return [
            replace(finding, object=str(removal.ref))
            for removal, pods in zip(removals, found)
            for finding in self._findings(api, fence, removal, pods, workers)
        ]

    def clear_leftovers(self, namespaces: Collection[str], spare: PodsByPool) -> None:
        """Lifts the fences that killed runs left in these namespaces."""
        FenceLifter(self._task, self._api, self._pools, namespaces, marks.ENDED).lift(_HASTY_LIFT_PATIENCE, spare)

    @contextmanager
    def vacated(self, removals: Sequence[Removal]) -> Iterator[Vacancy]:
        """Inside, the chosen workers have no actor and can get none. Remove them there, then call `confirm`."""
        task, patience = self._task, _HASTY_LIFT_PATIENCE
        found = task.client.each(lambda removal: removal.pods(), removals)
        namespaces = {pod["metadata"]["namespace"] for pods in found for pod in pods}
        # The waits for the actors, the write and the removal each have their own time.
        run_id = marks.new_run_id(3 * call_timeout(task))
        api = self._api
        vacancy = Vacancy(task, api, self._fence(api, run_id), removals, run_id, self._record)
        try:
            vacancy.establish()
            yield vacancy
            patience = _LIFT_PATIENCE
        finally:
            none_spared: PodsByPool = {removal.ref: list for removal in removals}
            FenceLifter(task, api, self._pools, namespaces, run_id).lift(patience, none_spared)

    @cached_property
    def _api(self) -> ActorApi:
        return self._task.keep(actor_api(self._task))

    @cached_property
    def _pools(self) -> Api:
        return Catalog(self._task.client).require(POOL_KIND).api

    def _fence(self, api: ActorApi, run_id: str) -> Fence:
        task = self._task
        if api.can_drain():
            return DrainFence(task.client, api, run_id)
        return PlaceholderFence(
            task.client, api, run_id, task.params["actor_template"], call_timeout(task), self._pools
        )

    def _findings(
        self, api: ActorApi, fence: Fence, removal: Removal, pods: Sequence[Manifest], workers: WorkersByUid
    ) -> Iterator[Finding]:
        client, chosen = self._task.client, removal.choose(pods, workers)
        if any(map(is_ready, chosen)) and not any(uid_of(pod) in workers for pod in pods):
            yield Finding("", "Substrate's API knows none of its workers", UNKNOWN_HINT, reason="UnknownWorker")
            return
        samples = {(pod["metadata"]["namespace"], pod["metadata"]["labels"][POOL_LABEL]): pod for pod in chosen}
        for (namespace, name), pod in samples.items():
            marks.write(client, POD, namespace, pod["metadata"]["name"], marks.claim(marks.ENDED), dry_run=True)
            if pool := client.get(self._pools, namespace, name):
                yield from fence.check(pool, pod)
        busy = [worker for pod in chosen if (worker := workers.get(uid_of(pod))) and guests(worker)]
        running = [actor for actors in client.each(api.actors_on, busy) for actor in actors]
        stranded = [actor.ref for actor in stranded_actors(api, [removal])]
        on_busy = self._task.params["on_busy"]
        if self._task.check_mode:
            self._record.workers.update(map(pod_name, chosen))
            self._record.suspended.update([*running, *stranded] if on_busy == "suspend" else ())
        problems = []
        if running:
            problems.append(f"{counted(len(busy), 'busy worker')} would go, with {actors_text(running)}")
        if stranded:
            problems.append(f"the only snapshot of {listed(stranded)} is on {listed(removal.nodes)}")
        for problem in problems:
            if on_busy == "fail":
                yield Finding("", problem, BUSY_HINTS[on_busy], ERROR, "Busy")
            elif self._task.check_mode:
                yield Finding("", problem, f"a real run would {_PLANS[on_busy]}", WARNING, "Busy")
