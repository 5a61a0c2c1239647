"""Which workers are to go."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Callable, NamedTuple

from ..common.model import Manifest, Ref
from ..common.values import dig
from ..kinds.core.pods import is_ready
from .api import ActorRef, Worker

#: Our own actors, which only keep others off a worker. It is stored in Substrate: never change it.
PLACEHOLDER_ATESPACE = "warmpool-fences"
_PHASES = {"Pending": 0, "Unknown": 1, "Running": 2}

WorkersByUid = Mapping[str, Worker]


class Removal(NamedTuple):
    """Some worker pods, all or all but `keep` of which are about to be deleted."""

    #: What messages name: a pool, or words such as Ref("The drain", None, "").
    ref: Ref
    #: Reads them, untrimmed and without the terminating ones. It is called again in every round of a wait.
    pods: Callable[[], Sequence[Manifest]]
    keep: int = 0
    #: Nodes that go out of service too, so that no actor's only snapshot may stay on them.
    nodes: Sequence[str] = ()

    def choose(self, pods: Sequence[Manifest], workers: WorkersByUid) -> list[Manifest]:
        """A ReplicaSet removes unready pods first, whatever their deletion cost. Only among equals can we choose."""

        def order(pod: Manifest) -> tuple[object, ...]:
            worker = workers.get(uid_of(pod))
            wanted = (not is_fenced(worker), guests(worker)) if worker else (True, float("inf"))
            return *_health(pod), *wanted, pod["metadata"]["name"]

        return sorted(pods, key=order)[: max(0, len(pods) - self.keep)]


def uid_of(pod: Manifest) -> str:
    return str(pod["metadata"]["uid"])


def is_placeholder(actor: ActorRef | None) -> bool:
    return actor is not None and actor.atespace == PLACEHOLDER_ATESPACE


def guests(worker: Worker) -> int:
    """How many actors it hosts that are not ours."""
    return 0 if is_placeholder(worker.actor) else worker.load


def is_fenced(worker: Worker) -> bool:
    """Whether no further actor can come to it."""
    return worker.state == "DRAINING" or is_placeholder(worker.actor)


def _health(pod: Manifest) -> tuple[object, ...]:
    return "nodeName" in pod["spec"], _PHASES.get(dig(pod, "status", "phase"), 0), is_ready(pod)
