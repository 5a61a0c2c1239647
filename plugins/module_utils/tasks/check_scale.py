"""The logic of `check_scale`."""

from __future__ import annotations

from ..cluster.api_errors import ApiError
from ..cluster.live import LiveWorld
from ..common.errors import Failure
from ..common.model import Manifest, Ref, Result
from ..common.text import counted, did_you_mean
from ..entry.task import Task
from ..kinds.substrate.pool import KIND
from ..kinds.substrate.workers import autoscaler_of
from ..reconcile.catalog import Catalog


def run(task: Task) -> Result:
    name, replicas = task.params["name"], task.params["replicas"]
    if not name or replicas is None or replicas < 0:
        raise Failure(
            "Invalid", "Say what to scale, such as -e warmpool_scale_pool=agents -e warmpool_scale_replicas=5."
        )
    catalog = Catalog(task.client)
    served = catalog.find_kind(KIND) if task.check_mode else catalog.require(KIND)
    if served and (pool := task.client.get(served.api, task.namespace, name)):
        _require_autoscaler_bounds(task, pool, replicas)
        return {"exists": True}

    others = [pool["metadata"]["name"] for pool in task.client.list(served.api, task.namespace).items] if served else []
    if task.check_mode and not others:
        task.warn(
            f"WorkerPool {task.namespace}/{name} would get {counted(replicas, 'worker')}. The namespace has no pool "
            "yet, so a real run fails until the playbook site or workloads has created it."
        )
        return {"changed": True, "exists": False}
    hint = did_you_mean(name, others) or "check its name, and warmpool_namespace."
    raise Failure("NotFound", f"There is no WorkerPool {name} in {task.namespace}; {hint}")


def _require_autoscaler_bounds(task: Task, pool: Manifest, replicas: int) -> None:
    try:
        with LiveWorld(task.client) as world:
            (autoscaler,) = world.ask(lambda item: autoscaler_of(item, world), [pool])
    except ApiError as error:
        if error.code != 403:
            raise
        task.warn(f"This user may not list autoscalers in {task.namespace}, so one may undo the new number.")
        return
    if autoscaler is None:
        return
    lowest, highest = autoscaler["spec"].get("minReplicas", 1), autoscaler["spec"]["maxReplicas"]
    if not lowest <= replicas <= highest:
        raise Failure(
            "Invalid",
            f"{Ref.of(pool)} was left as it is: {Ref.of(autoscaler)} keeps it between {lowest} and {highest} workers, "
            f"so {replicas} would not hold. Change the autoscaler's minReplicas and maxReplicas instead.",
        )
