"""Two ways to close a worker to new actors: Substrate's own drain, and a placeholder where that is missing."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Callable, Protocol

from ..cluster.client import Client
from ..common.model import Api, Finding, Manifest, Ref
from ..kinds.core.apis import POD
from ..kinds.substrate.actor_template import ACTOR_TEMPLATE, can_run_on
from . import marks
from .api import ActorApi, ActorRef, Worker, template_ref
from .errors import RpcError
from .removal import PLACEHOLDER_ATESPACE


class Fence(Protocol):
    def check(self, pool: Manifest, pod: Manifest) -> Iterator[Finding]:
        """Why it would not work for this worker of this pool. It writes nothing."""

    def prepare(self, workers: Sequence[Worker]) -> Sequence[Worker]:
        """Claims the pods of open workers. Returns those that `close` can take now; a later call may bring more."""

    def close(self, worker: Worker, empty: Callable[[], bool] | None) -> None:
        """One try, which only a later look proves. `empty` suspends its actors, and tells whether all of them left."""


class DrainFence:
    """It cannot be undone: a drained worker is useless until its pod is replaced."""

    def __init__(self, client: Client, api: ActorApi, run_id: str) -> None:
        self._client = client
        self._api = api
        self._run_id = run_id

    def check(self, pool: Manifest, pod: Manifest) -> Iterator[Finding]:
        self._client.delete(POD, pod, dry_run=True)  # The right to replace a drained worker that then stays.
        yield from ()

    def prepare(self, workers: Sequence[Worker]) -> Sequence[Worker]:
        _claim(self._client, workers, self._run_id)
        return workers

    def close(self, worker: Worker, empty: Callable[[], bool] | None) -> None:
        self._api.drain(worker.name)
        if empty:
            empty()


class PlaceholderFence:
    """An actor of ours takes the worker's only place.

    Actors choose by their pool's labels, and a worker copies those only when its pod changes. So the pool gets a
    label for a moment, in which only the chosen pods are changed. Placeholders that select it take no other worker.
    """

    def __init__(
        self, client: Client, api: ActorApi, run_id: str, template: str | None, timeout: float, pools: Api
    ) -> None:
        self._client = client
        self._api = api
        self._run_id = run_id
        self._template = template or ""
        self._timeout = timeout
        self._pools = pools
        self._label = marks.AIM_PREFIX + run_id
        self._labelled: set[tuple[str, str]] = set()
        self._numbers = itertools.count(1)

    def check(self, pool: Manifest, pod: Manifest) -> Iterator[Finding]:
        metadata = pool["metadata"]
        if not self._api.one_actor_per_worker:
            message = "this release of Substrate can neither drain a worker nor have it occupied by one actor"
            yield Finding("", message, "upgrade it, or set on_busy: ignore", reason="Unsupported")
        elif not self._template:
            message = "this release of Substrate cannot drain a worker, so a placeholder actor must keep others off it"
            yield Finding("", message, "set actor_template to an ActorTemplate that can run on this pool")
        elif problem := template_problem(self._client, template_ref(self._template, metadata["namespace"]), pool):
            yield Finding("", problem, "set actor_template to one that can run on this pool")
        else:
            label = {"labels": {self._label: "true"}}
            marks.write(self._client, self._pools, metadata["namespace"], metadata["name"], label, dry_run=True)

    def prepare(self, workers: Sequence[Worker]) -> Sequence[Worker]:
        unaimed = [worker for worker in workers if self._label not in worker.labels]
        pools = {(worker.namespace, worker.pool) for worker in unaimed}
        for pool in sorted(pools ^ self._labelled):
            marks.write(self._client, self._pools, *pool, {"labels": {self._label: "true" if pool in pools else None}})
        self._labelled = pools
        _claim(self._client, unaimed, self._run_id)
        return [worker for worker in workers if self._label in worker.labels]

    def close(self, worker: Worker, empty: Callable[[], bool] | None) -> None:
        if worker.load and not empty:
            return
        placeholder = ActorRef(PLACEHOLDER_ATESPACE, f"{self._run_id}-{next(self._numbers)}")
        self._api.create_atespace(PLACEHOLDER_ATESPACE)
        # Before the worker is emptied: from then on, the placeholder races other actors for it.
        self._api.create(placeholder, template_ref(self._template, worker.namespace), {self._label: "true"})
        try:
            if not empty or empty():
                self._api.resume(placeholder, self._timeout)
                return
        except RpcError as error:
            # After any other error it may hold the worker without having started, which is as good a fence.
            if error.code in ("RESOURCE_EXHAUSTED", "DATA_LOSS"):
                self._discard(placeholder)
            raise
        self._discard(placeholder)

    def _discard(self, placeholder: ActorRef) -> None:
        with suppress(RpcError):  # The end of the run tries again.
            self._api.discard(placeholder, self._timeout)


def template_problem(client: Client, template: ActorRef, pool: Manifest) -> str | None:
    """For the releases that keep ActorTemplates in Kubernetes."""
    name, stored = Ref(ACTOR_TEMPLATE.kind, *template), client.get(ACTOR_TEMPLATE, *template)
    if stored is None:
        return f"there is no {name}"
    return None if can_run_on(stored, pool) else f"the class, workerSelector or limits of {name} exclude this pool"


def _claim(client: Client, workers: Sequence[Worker], run_id: str) -> None:
    client.each(lambda worker: marks.write(client, POD, worker.namespace, worker.pod, marks.claim(run_id)), workers)
