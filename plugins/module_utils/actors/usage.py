"""How many of each pool's workers host actors."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import asdict, dataclass

from ..common.model import Result
from ..entry.task import Task
from .access import actor_api


@dataclass
class PoolUsage:
    busy: int = 0  #: Workers with an actor.
    idle: int = 0  #: Workers with none, which would take one.
    unavailable: int = 0  #: Workers with none, which would take none: they are draining or not ready.
    actors: int = 0

    def as_result(self) -> Result:
        return asdict(self)


def usage_by_pool(task: Task) -> defaultdict[tuple[str, str], PoolUsage]:
    """By namespace and name. A pool of which the API knows no worker counts zeros."""
    pools: defaultdict[tuple[str, str], PoolUsage] = defaultdict(PoolUsage)
    with actor_api(task) as api:
        for worker in api.workers().values():
            usage = pools[worker.namespace, worker.pool]
            usage.actors += worker.load
            if worker.load:
                usage.busy += 1
            elif worker.state == "ACTIVE":
                usage.idle += 1
            else:
                usage.unavailable += 1
    return pools
