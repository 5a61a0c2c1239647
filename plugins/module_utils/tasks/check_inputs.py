"""The part of `check_inputs` that asks the cluster. The action plugin reads the variables."""

from __future__ import annotations

from ..common.model import Result
from ..entry.task import Task


def run(task: Task) -> Result:
    task.client.request("GET", "/api")  # Every user may read this, and nobody who is not signed in.
    return {}
