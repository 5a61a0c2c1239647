"""The modules that manage one object."""

from __future__ import annotations

from functools import partial

from ..common.documents import Origin
from ..common.model import Readiness, Result
from ..common.options import WAIT
from ..entry.module import ClusterModule
from ..entry.task import Task
from ..kinds.base import Disruption, Recipe
from ..reconcile.catalog import Catalog
from ..reconcile.ensure import ensure
from ..reconcile.intents import object_options, option_intent
from ..reconcile.planning import Planner
from ..reconcile.steps import NONE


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
