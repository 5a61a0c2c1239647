"""Which workers are to go."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Callable, NamedTuple

from ..cluster.client import Client
from ..common.model import Manifest, Ref
from ..common.values import controller_of, dig, is_terminating
from ..kinds.core.apis import POD, REPLICA_SET
from ..kinds.core.pods import is_finished, is_ready
from ..kinds.substrate.disruption import has_template
from ..kinds.substrate.pool_spec import POOL_LABEL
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


def workers_of(client: Client, pool: Ref) -> list[Manifest]:
    pods = client.list(POD, pool.namespace, f"{POOL_LABEL}={pool.name}").items
    return [pod for pod in pods if controller_of(pod) and not is_terminating(pod) and not is_finished(pod)]


def outdated_workers(client: Client, after: Manifest) -> list[Manifest]:
    """Not all are: the workers that a stuck rollout has left stay when it is taken back."""
    ref = Ref.of(after)
    replica_sets = client.list(REPLICA_SET, ref.namespace, f"{POOL_LABEL}={ref.name}").items
    current = {item["metadata"]["uid"] for item in replica_sets if has_template(item, after)}
    return [pod for pod in workers_of(client, ref) if controller_of(pod)["uid"] not in current]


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
