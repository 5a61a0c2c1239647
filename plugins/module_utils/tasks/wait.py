"""The logic of `wait`."""

from __future__ import annotations

import time

from ..common.errors import Failure
from ..common.model import Api, Params, Result
from ..common.text import did_you_mean, listed
from ..entry.task import Task
from ..kinds.registry import KINDS, kind_for, kind_named
from ..reconcile.catalog import Catalog
from ..reconcile.targets import Target, goal_of
from ..reconcile.waiting import checked_timeout, row_result, wait_for

#: Seconds that a wait is left with at least. With none, it would be a single look.
MOMENT = 0.1
GOAL_OPTIONS = sorted({name for kind in KINDS for name in kind.goal_options})


def run(task: Task) -> Result:
    if not task.params["resources"]:
        raise Failure("Invalid", "resources is empty, so there is nothing to prove. List at least one object.")
    catalog = Catalog(task.client)
    timeout = checked_timeout(task)
    deadline = time.monotonic() + timeout
    with task.client.until(deadline):
        targets = [target for entry in task.params["resources"] if (target := _target(task, catalog, entry))]
    left = timeout and max(MOMENT, deadline - time.monotonic())
    return {"resources": [row_result(row) for row in wait_for(task, targets, left)]}


def _target(task: Task, catalog: Catalog, entry: Params) -> Target | None:
    state = task.params["state"]
    api = _locate(catalog, entry["kind"], entry["api_version"], optional=state == "absent")
    if api is None:
        return None
    kind = kind_for(api)
    if state == "ready" and not kind.judged:
        raise Failure(
            "Invalid",
            f"There is no rule for when a {api.kind} is ready, so it cannot be proven. "
            "Use state: present to wait until it exists.",
        )
    if foreign := [name for name in GOAL_OPTIONS if entry.get(name) is not None and name not in kind.goal_options]:
        raise Failure("Invalid", f"{listed(foreign)} does not apply to a {api.kind}.")
    namespace = None if entry["all_namespaces"] else entry["namespace"] or task.namespace
    name, selector = entry["name"], entry["label_selector"] or ""
    return Target(kind, api, namespace, name, selector, state, goal_of(kind, entry), secrets=task.secrets)


def _locate(catalog: Catalog, word: str, api_version: str | None, optional: bool) -> Api | None:
    """None if the cluster lacks a kind that we know and `optional` allows that. A misspelt kind is never absent."""
    group, _, version = (api_version or "").rpartition("/")
    known = kind_named(word)
    if known and (api_version is None or group == known.api.group):
        served = catalog.find_kind(known) if optional else catalog.require(known)
        return known.api.at(served.api.version) if served else None
    if api_version:
        if served := catalog.find(group, word, [version]):
            return served.api
        raise catalog.not_installed(group, word, version)
    found = catalog.discovery.search(word)
    if len(found) > 1:
        raise Failure("Invalid", f"{word} is in {listed(api.api_version for api in found)}. Add api_version.")
    if not found:
        hint = did_you_mean(word, (kind.api.kind for kind in KINDS)) or "install its CRD."
        raise Failure("NotInstalled", f"The cluster has no kind {word}; {hint}")
    return found[0]
