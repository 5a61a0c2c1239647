"""The modules that manage one object."""

from __future__ import annotations

from functools import partial

from ..documents import Origin
from ..entry import ClusterModule, Task
from ..kinds.base import Disruption, Recipe
from ..model import Readiness, Result
from ..options import WAIT
from .catalog import Catalog
from .ensure import ensure
from .intents import object_options, option_intent
from .planning import Planner
from .steps import NONE


def object_module(recipe: Recipe) -> ClusterModule:
    return ClusterModule({**object_options(recipe), **WAIT}, partial(_run, recipe))


def _run(recipe: Recipe, task: Task) -> Result:
    catalog = Catalog(task.client)
    kind = recipe.kind(task.params)
    if task.params["state"] == "absent" and not catalog.find_kind(kind):
        return {"resource": {}, "findings": [], "readiness": Readiness.proven("it is gone").as_result()}
    intent = option_intent(recipe, task.params, task.namespace, catalog.require(kind), Origin())
    course = ensure(task, Planner(task, catalog), [intent], glance=True)
    (step,) = course.steps
    current = step.after if course.changed(step) or step.action == NONE else step.before
    details: Result = {"resource": step.shown(current) if current else {}, "readiness": step.readiness.as_result()}
    if "allow_disruption" in recipe.options:
        details["disruption"] = (step.disruption or Disruption(0, 0, "")).as_result()
    if task.diff and course.changed(step):
        details["diff"] = step.diff()
    return course.finish(**details)
