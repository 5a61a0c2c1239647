"""Takes away fences: this run's own, and those of runs that were killed."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Callable, NamedTuple

from ..common.errors import Failure
from ..common.model import Api, Cause, Manifest, Ref
from ..common.text import listed
from ..common.values import dig, is_terminating
from ..entry.task import Task
from ..kinds.core.apis import POD
from ..kinds.substrate.pool_spec import POOL_LABEL
from . import marks
from .api import CRASHED, Actor, ActorApi, Worker
from .errors import RpcError
from .removal import PLACEHOLDER_ATESPACE, outdated_workers, uid_of
from .vacating import call_timeout
from .waits import poll

PodsByPool = Mapping[Ref, Callable[[], Sequence[Manifest]]]


class _FencedPod(NamedTuple):
    namespace: str | None
    pool: str
    name: str
    run_id: str

    @classmethod
    def of(cls, pod: Manifest) -> _FencedPod:
        ref, labels = Ref.of(pod), pod["metadata"]["labels"]
        return cls(ref.namespace, labels.get(POOL_LABEL, ""), ref.name, labels[marks.FENCE_LABEL])


class FenceLifter:
    """It touches only `namespaces`, since the user may have rights nowhere else."""

    def __init__(self, task: Task, api: ActorApi, pools: Api, namespaces: Collection[str], run_id: str) -> None:
        self._task = task
        self._client = task.client
        self._api = api
        self._pools = pools
        self._namespaces = sorted(namespaces)
        self._run_id = run_id

    def lift(self, patience: float, spare: PodsByPool) -> None:
        """What cannot be done gives a warning, and is left to a later run.

        A killed run's rollout goes on by itself, so the old workers of a pool keep the fences of other runs. For the
        pools in `spare`, that says which pods keep them.
        """
        try:
            pods, placeholders = self._marked_pods(), self._placeholders()
            spared = self._spared(pods, placeholders, spare)
            self._unlabel_pools()
            if pods := [pod for pod in pods if Ref.of(pod)[1:] not in spared]:
                workers = self._api.workers()
                self._client.each(lambda pod: self._reopen(pod, workers.get(uid_of(pod))), pods)
            if placeholders:
                subject = Ref("The removal of placeholder actors", None, "")
                poll(self._task, subject, "finished", lambda: self._discard_all(spared), patience)
        except Failure as failure:
            self._task.warn(f"Not every fence could be lifted; the next run with on_busy tries again. {failure.msg}")

    def _is_ours(self, run_id: str) -> bool:
        return self._run_id != marks.ENDED and f"{run_id}-".startswith(f"{self._run_id}-")

    def _is_over(self, run_id: str) -> bool:
        return self._is_ours(run_id) or marks.has_ended(run_id)

    def _spared(
        self, pods: Sequence[Manifest], placeholders: Sequence[Actor], spare: PodsByPool
    ) -> set[tuple[str | None, str]]:
        fenced = [_FencedPod.of(pod) for pod in pods]
        fenced += [_FencedPod(*actor.pool, actor.pod, actor.ref.name) for actor in placeholders if actor.pool]
        ours = {(pod.namespace, pod.name) for pod in fenced if self._is_ours(pod.run_id)}
        others = [pod for pod in fenced if (pod.namespace, pod.name) not in ours]
        pools = {Ref(self._pools.kind, pod.namespace, pod.pool) for pod in others}
        due = self._client.each(lambda pool: spare[pool]() if pool in spare else self._old_workers(pool), list(pools))
        return {Ref.of(pod)[1:] for workers in due for pod in workers} - ours

    def _old_workers(self, ref: Ref) -> list[Manifest]:
        pool = self._client.get(self._pools, *ref[1:]) if ref.name else None
        return outdated_workers(self._client, pool) if pool else []

    def _in_namespaces(self, api: Api, labels: str = "") -> list[Manifest]:
        listings = self._client.each(lambda namespace: self._client.list(api, namespace, labels), self._namespaces)
        return [obj for listing in listings for obj in listing.items if not is_terminating(obj)]

    def _marked_pods(self) -> list[Manifest]:
        pods = self._in_namespaces(POD, marks.FENCE_LABEL)
        return [pod for pod in pods if self._is_over(pod["metadata"]["labels"][marks.FENCE_LABEL])]

    def _unlabel_pools(self) -> None:
        for pool in self._in_namespaces(self._pools):
            metadata = pool["metadata"]
            ours = [key for key in dig(metadata, "labels", default=()) if key.startswith(marks.AIM_PREFIX)]
            if stale := [key for key in ours if self._is_over(key.removeprefix(marks.AIM_PREFIX))]:
                labels = {"labels": dict.fromkeys(stale)}
                marks.write(self._client, self._pools, metadata["namespace"], metadata["name"], labels)

    def _reopen(self, pod: Manifest, worker: Worker | None) -> None:
        """A drained worker never takes an actor again, so its pod is replaced once it is empty."""
        namespace, name = pod["metadata"]["namespace"], pod["metadata"]["name"]
        if worker is None or worker.state != "DRAINING":
            marks.write(self._client, POD, namespace, name, marks.unclaim(pod))
        elif worker.load:
            marks.write(self._client, POD, namespace, name, marks.claim(marks.ENDED))
            self._task.warn(
                f"{Ref.of(pod)} stays drained: it keeps {listed(self._api.actors_on(worker))} and takes no other "
                "actor. The next run with on_busy replaces it if it is empty by then."
            )
        else:
            self._client.delete(POD, pod)

    def _placeholders(self) -> list[Actor]:
        actors = self._api.actors(PLACEHOLDER_ATESPACE) if self._api.one_actor_per_worker else []
        return [
            actor
            for actor in actors
            if actor.state == CRASHED or self._is_over(actor.ref.name)
            if actor.pool is None or actor.pool[0] in self._namespaces
        ]

    def _discard_all(self, spared: Collection[tuple[str | None, str]]) -> list[Cause]:
        actors = [actor for actor in self._placeholders() if not actor.pool or (actor.pool[0], actor.pod) not in spared]
        return [cause for cause in self._client.each(self._discard, actors) if cause]

    def _discard(self, actor: Actor) -> Cause | None:
        """One on a worker that is shutting down may refuse until it has crashed."""
        try:
            self._api.discard(actor.ref, call_timeout(self._task))
        except RpcError as error:
            return Cause("PlaceholderLeft", f"Actor {actor.ref}", error.brief)
        return None
