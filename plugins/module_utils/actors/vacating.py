"""Fence, look, let the caller remove, and check which workers went."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from ..common import interruption
from ..common.errors import Failure
from ..common.model import Cause, Manifest, Ref, Result
from ..common.text import counted, listed
from ..common.values import dig
from ..entry.task import Task
from ..kinds.core.apis import POD
from . import marks
from .api import PAUSED, Actor, ActorApi, ActorRef, Worker
from .errors import RpcError
from .fences import Fence
from .removal import Removal, WorkersByUid, guests, is_fenced, is_placeholder, uid_of
from .waits import poll

BUSY_HINTS = {
    "fail": "try again later, or set on_busy to wait or suspend",
    "wait": "raise wait_timeout, or set on_busy: suspend",
    "suspend": "check the actor with kubectl ate, or raise wait_timeout",
}
UNKNOWN_HINT = "check Substrate's controller, and that substrate_api leads to this cluster's API"


@dataclass
class ActorRecord:
    """What a task did, or in check mode would do."""

    #: Pods, as namespace/name.
    workers: set[str] = field(default_factory=set)
    suspended: set[ActorRef] = field(default_factory=set)

    def as_result(self) -> Result:
        return {"workers": sorted(self.workers), "suspended": sorted(map(str, self.suspended))}


class Vacancy:
    """The workers of some removals, from their fencing until they go."""

    def __init__(
        self, task: Task, api: ActorApi, fence: Fence, removals: Sequence[Removal], run_id: str, record: ActorRecord
    ) -> None:
        self._task = task
        self._api = api
        self._fence = fence
        self._removals = removals
        self._run_id = run_id
        self._record = record
        self._on_busy = task.params["on_busy"]
        #: For each removal, by UID: all its pods at the latest look, and those of them that are to go.
        self._pods: dict[Ref, dict[str, Manifest]] = {}
        self._chosen: dict[Ref, dict[str, Manifest]] = {}
        self._refusals: dict[str, str] = {}

    def establish(self) -> None:
        """Returns once one look has shown every chosen worker both fenced and empty."""
        poll(self._task, _subject(self._removals), "safe", self._fence_once)
        costly = [pod for removal in self._removals if removal.keep for pod in self._chosen[removal.ref].values()]
        self._task.client.each(self._put_first, costly)

    def confirm(self, removals: Sequence[Removal] | None = None) -> None:
        """Call it once the removals, by default all, are under way. It fails if another worker went instead."""
        removals = self._removals if removals is None else removals
        if removals:
            poll(self._task, _subject(removals), "finished", lambda: self._not_gone(removals))

    def staying(self) -> list[Manifest]:
        """The chosen pods that are still there."""
        found = self._task.client.each(lambda removal: removal.pods(), self._removals)
        chosen = {uid for pods in self._chosen.values() for uid in pods}
        return [pod for pods in found for pod in pods if uid_of(pod) in chosen]

    def _fence_once(self) -> list[Cause]:
        found = self._task.client.each(lambda removal: removal.pods(), self._removals)
        workers = self._api.workers()
        for removal, pods in zip(self._removals, found):
            self._pods[removal.ref] = {uid_of(pod): pod for pod in pods}
            self._chosen[removal.ref] = {uid_of(pod): pod for pod in removal.choose(pods, workers)}
        chosen = {uid: pod for pods in self._chosen.values() for uid, pod in pods.items()}
        causes = [cause for uid, pod in chosen.items() if (cause := self._obstacle(pod, workers.get(uid)))]
        if any(cause.permanent for cause in causes):
            return causes
        known = [workers[uid] for uid in chosen if uid in workers]
        closable = self._fence.prepare([worker for worker in known if not is_fenced(worker)])
        self._task.client.each(self._close, closable)
        self._task.client.each(self._empty, [worker for worker in known if is_fenced(worker) and guests(worker)])
        return causes or self._stranded()

    def _obstacle(self, pod: Manifest, worker: Worker | None) -> Cause | None:
        name = str(Ref.of(pod))
        if worker is None:
            unknown = Cause("UnknownWorker", name, "Substrate's API does not know it", UNKNOWN_HINT)
            return unknown if dig(pod, "status", "podIP") else None  # Without an address it gets no actor.
        refusal = self._refusals.get(worker.name)
        if guests(worker):
            message = f"it hosts {_guests_text(self._api, worker)}" + (f"; {refusal}" if refusal else "")
            return Cause("Busy", name, message, BUSY_HINTS[self._on_busy], permanent=self._on_busy == "fail")
        if is_fenced(worker):
            return None
        hint = "check that actor_template fits the pool's workers" if refusal and self._api.one_actor_per_worker else ""
        return Cause("NotFenced", name, refusal or "it is still open to actors", hint)

    def _close(self, worker: Worker) -> None:
        interruption.check()
        try:
            self._fence.close(worker, partial(self._empty, worker) if self._on_busy == "suspend" else None)
        except RpcError as error:
            if error.reason in ("Forbidden", "Unauthorized", "Invalid"):
                raise
            self._refusals[worker.name] = error.brief

    def _empty(self, worker: Worker) -> bool:
        if guests(worker) and self._on_busy == "suspend":
            refusals = [self._suspend(actor) for actor in self._api.actors_on(worker)]
            self._refusals[worker.name] = next(filter(None, refusals), "")
            return not any(refusals)
        return not guests(worker)

    def _suspend(self, actor: ActorRef) -> str | None:
        """Why not, if it was not suspended. An actor refuses while it starts, for one."""
        interruption.check()
        try:
            self._api.suspend(actor, call_timeout(self._task))
        except RpcError as error:
            if error.reason in ("Forbidden", "Unauthorized"):
                raise
            return error.brief
        self._record.suspended.add(actor)
        return None

    def _stranded(self) -> list[Cause]:
        causes = []
        for actor in stranded_actors(self._api, self._removals):
            refusal = self._suspend(actor.ref) if self._on_busy == "suspend" and actor.state == PAUSED else None
            hint = BUSY_HINTS[self._on_busy] if actor.state == PAUSED else "Substrate uploads it within minutes"
            message = f"its only snapshot is on {listed(actor.only_on)}" + (f"; {refusal}" if refusal else "")
            causes.append(
                Cause("LocalSnapshot", f"Actor {actor.ref}", message, hint, permanent=self._on_busy == "fail")
            )
        return causes

    def _put_first(self, pod: Manifest) -> None:
        metadata = marks.first_to_go(pod, self._run_id)
        marks.write(self._task.client, POD, pod["metadata"]["namespace"], pod["metadata"]["name"], metadata)

    def _not_gone(self, removals: Sequence[Removal]) -> list[Cause]:
        found = self._task.client.each(lambda removal: removal.pods(), removals)
        workers = self._api.workers()
        return [cause for pair in zip(removals, found) for cause in self._compare(*pair, workers)]

    def _compare(self, removal: Removal, pods: Sequence[Manifest], workers: WorkersByUid) -> Iterator[Cause]:
        before, chosen = self._pods[removal.ref], self._chosen[removal.ref]
        gone = before.keys() - map(uid_of, pods)
        self._record.workers.update(pod_name(before[uid]) for uid in gone & chosen.keys())
        for uid in sorted(gone):
            worker, name = workers.get(uid), str(Ref.of(before[uid]))
            if worker and worker.state != "DRAINING":
                yield Cause("NotRemoved", name, "Substrate has not noticed that it is being deleted")
            elif uid not in chosen and (cause := self._unplanned(name, worker)):
                yield cause
        if len(gone) < len(chosen):
            hint = "check Substrate's controller and the pool's rollout"
            for uid in sorted(chosen.keys() - gone):
                yield Cause("NotRemoved", str(Ref.of(chosen[uid])), "it is still there", hint)

    def _unplanned(self, name: str, worker: Worker | None) -> Cause | None:
        """As when a pod turned unready at the last moment. Its actors have a minute or more, so try to save them."""
        message = "it was removed though it was not fenced"
        if worker and self._empty(worker):
            self._task.warn(f"{name}: {message}. No actor was left on it.")
            return None
        fate = f"it hosts {_guests_text(self._api, worker)}" if worker else "any actor on it has crashed"
        hint = "suspend it at once with kubectl ate" if worker else "look for crashed actors with kubectl ate"
        return Cause("WrongWorker", name, f"{message}, and {fate}", hint, permanent=True)


def call_timeout(task: Task) -> float:
    """A start or a suspension that is cut off leaves its actor half-way, so a short wait_timeout does not apply."""
    return float(max(task.params["wait_timeout"], 120))


def stranded_actors(api: ActorApi, removals: Sequence[Removal]) -> list[Actor]:
    """Those that have no worker, and their only snapshot on a node that goes."""
    nodes = {node for removal in removals for node in removal.nodes}
    actors = api.actors() if nodes else []
    return [
        actor for actor in actors if actor.only_on and nodes >= set(actor.only_on) and not is_placeholder(actor.ref)
    ]


def pod_name(pod: Manifest) -> str:
    return "{namespace}/{name}".format(**pod["metadata"])


def actors_text(actors: Sequence[ActorRef]) -> str:
    return f"the actor{'s' * (len(actors) > 1)} {listed(actors)}"


def _guests_text(api: ActorApi, worker: Worker) -> str:
    with suppress(Failure):
        if actors := api.actors_on(worker):
            return actors_text(actors)
    return counted(worker.load, "actor")


def _subject(removals: Sequence[Removal]) -> Ref:
    pools = [removal.ref for removal in removals if removal.ref.name]
    return Ref(f"The change of {listed(pools, 3)}", None, "") if pools else removals[0].ref
