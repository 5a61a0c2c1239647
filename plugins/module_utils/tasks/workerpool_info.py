"""The logic of `workerpool_info`."""

from __future__ import annotations

from ..actors.usage import usage_by_pool
from ..common.model import ArgSpec, Result
from ..common.options import MIN_READY, SUBSTRATE_API
from ..entry.task import Task
from ..kinds.substrate.pool import KIND
from ..kinds.substrate.pool_spec import image
from .info import info_module

_INFO = info_module(lambda params: [KIND], MIN_READY, lambda kind, pool, world: {"image": image(pool)})
OPTIONS: ArgSpec = {**_INFO.options, **SUBSTRATE_API, "actors": {"type": "bool", "default": False}}


def run(task: Task) -> Result:
    result = _INFO.run(task)
    if task.params["actors"]:
        usage = usage_by_pool(task)
        for row in result["resources"]:
            row["actors"] = usage[row["namespace"], row["name"]].as_result()
    return result
