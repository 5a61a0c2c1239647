"""The modules that manage one object."""

from __future__ import annotations

from functools import partial

from ..common.documents import Origin
from ..common.model import Readiness, Result
from ..common.options import PROOF, ROLLBACK, VETO, WAIT
from ..entry.module import ClusterModule
from ..entry.task import Task
from ..kinds.base import Recipe
from ..reconcile.catalog import Catalog
from ..reconcile.intents import object_options, option_intent, refuse_ignored_options
from ..reconcile.plan import NONE
from ..reconcile.planning import Planner
from ..reconcile.run import reconcile


def object_module(recipe: Recipe) -> ClusterModule:
    options = {**object_options(recipe), **WAIT, **({**PROOF, **ROLLBACK, **VETO} if recipe.has_workers else {})}
    return ClusterModule(options, partial(_run, recipe))


def _run(recipe: Recipe, task: Task) -> Result:
    refuse_ignored_options(recipe, task.params, task.params)
    catalog = Catalog(task.client)
    kind = recipe.kind(task.params)
    if task.params["state"] == "absent" and not catalog.find_kind(kind):
        return {"resource": {}, "findings": [], "readiness": Readiness.proven("it is gone").as_result()}
    intent = option_intent(recipe, task.params, task.namespace, catalog.require(kind), Origin())
    outcome = reconcile(task, Planner(task, catalog, recipe.tolerated_alone), [intent], judge_once=True)
    (item,) = outcome.objects
    changed = outcome.changed(item)
    current = item.current(task.check_mode) if changed or item.step.action == NONE else item.step.before
    details: Result = {"resource": item.shown(current) if current else {}, "readiness": item.readiness.as_result()}
    if recipe.has_workers:
        details["disruption"] = outcome.disruption.as_result()
    if task.diff and changed:
        details["diff"] = item.diff()
    return outcome.finish(**details)
