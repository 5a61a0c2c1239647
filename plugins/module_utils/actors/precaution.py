"""Whether a task protects actors. Most do not, and are spared the import of the rest of this folder."""

from __future__ import annotations

from ..entry.task import Task
from ..reconcile.precautions import Precaution


def protects_actors(task: Task) -> bool:
    return task.params.get("on_busy") not in (None, "ignore")


def actor_precautions(task: Task) -> list[Precaution]:
    if not protects_actors(task):
        return []
    from .pool_changes import ActorPrecaution

    return [ActorPrecaution(task)]
