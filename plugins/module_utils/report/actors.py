"""Adds to each pool's line how many of its workers are busy."""

from __future__ import annotations

from ..actors.usage import PoolUsage, usage_by_pool
from ..common.errors import Failure
from ..common.text import counted
from ..entry.task import Task
from .fleet import FORBIDDEN, SECTIONS, UNAVAILABLE, ObjectStatus, SystemAccess

ACTORS = "actors"


def with_actors(rows: list[ObjectStatus], task: Task) -> tuple[list[ObjectStatus], SystemAccess]:
    """If the actor API does not answer, the rest of the report is needed all the more."""
    pools = {row.ref for row in rows if SECTIONS[row.section].has_actors}
    try:
        usage = usage_by_pool(task) if pools else {}
    except Failure as failure:
        if failure.reason == "Invalid":
            raise
        state = FORBIDDEN if failure.reason == "Forbidden" else UNAVAILABLE
        return rows, SystemAccess(ACTORS, state, task.secrets.text(failure.msg))
    rows = [_with_usage(row, usage[str(row.ref.namespace), row.ref.name]) if row.ref in pools else row for row in rows]
    return rows, SystemAccess(ACTORS)


def _with_usage(row: ObjectStatus, usage: PoolUsage) -> ObjectStatus:
    parts = [
        f"{usage.busy} busy" + (f" with {counted(usage.actors, 'actor')}" if usage.actors != usage.busy else ""),
        f"{usage.idle} idle",
        f"{usage.unavailable} unavailable" if usage.unavailable else "",
        row.detail,
    ]
    return row._replace(detail=", ".join(filter(None, parts)), actors=usage.as_result())
