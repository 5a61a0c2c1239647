"""Plan the Helm releases of the controllers, and leave the files that the role `controllers` needs for them."""

from __future__ import annotations

import json
import shutil
import tempfile
from pathlib import Path

from ..charts import values
from ..charts.effects import Effects, effects_of, needed_namespaces, templated_crds
from ..charts.guarding import POD_SECURITY, review_release
from ..charts.helm import CONTEXT, Helm
from ..charts.planning import NOTHING, ReleasePlan, plan_release
from ..charts.release import HelmRelease
from ..charts.request import located, parse_request
from ..common.errors import refuse_errors
from ..common.model import Finding, Manifest, Ref, Result
from ..entry.task import Task
from ..kinds.core.apis import NAMESPACE
from ..reconcile.outcome import warn_of
from .preflight import RIGHTS, check_version


def run(task: Task) -> Result:
    folder = Path(tempfile.mkdtemp(prefix="warmpool-charts-"))
    result: Result = {}
    try:
        result = _plan(task, folder)
        return result
    finally:
        if not result.get("folder"):
            shutil.rmtree(folder)


def _plan(task: Task, folder: Path) -> Result:
    requests = [parse_request(system, entry) for system, entry in task.params["releases"].items()]
    helm = Helm(task, folder)
    plans = [plan_release(task, helm, request) for request in requests]
    changes = [(plan, effects_of(plan)) for plan in plans if plan.action != NOTHING]
    findings = [
        item for plan, effects in changes for item in (*_too_old(task, plan), *review_release(task, plan, effects))
    ]
    refuse_errors(findings)
    warn_of(task, findings)

    present = [plan for plan in plans if plan.request.state == "present"]
    result: Result = {
        "changed": bool(changes),
        "releases": [_row(plan) for plan in plans],
        "health": {
            "systems": [plan.request.system for plan in present],
            "skip": [
                f"{plan.request.system}/{name}"
                for plan in present
                for name in (RIGHTS, *plan.request.rules.unneeded_checks(plan.values))
            ],
        },
    }
    if changes:
        result |= _hand_over(task, helm, folder, changes)
    if changes and task.diff:
        result["diff"] = [_diff(plan, effects) for plan, effects in changes]
    return result


def _too_old(task: Task, plan: ReleasePlan) -> list[Finding]:
    version = check_version(plan.request.rules.checks, task.client.request("GET", "/version")["gitVersion"])
    finding = Finding("", version.message, version.hint, reason="Incompatible")
    return [] if version.passed or not plan.after else [located(plan.request.system, finding)]


def _row(plan: ReleasePlan) -> Result:
    release = plan.after or plan.before
    return {
        "system": plan.request.system,
        "name": plan.name,
        "namespace": plan.namespace,
        "action": plan.action,
        "version": release.version if release else None,
    }


def _hand_over(task: Task, helm: Helm, folder: Path, changes: list[tuple[ReleasePlan, Effects]]) -> Result:
    """Values, CRDs and the credential go in files, so that no result holds them."""

    def saved(name: str, objects: list[Manifest]) -> str | None:
        if not objects:
            return None
        (folder / name).write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
        return str(folder / name)

    names = sorted({name for plan, _ in changes for name in needed_namespaces(plan)})
    missing = [name for name in names if not task.client.get(NAMESPACE, None, name)]
    return {
        "folder": str(folder),
        "helm_version": helm.version(),
        "connection": _helm_connection(task, helm),
        "crds": saved("crds.json", [crd for plan, _ in changes if plan.after for crd in plan.after.crds()]),
        "templated_crds": saved("templated-crds.json", [crd for _, each in changes for crd in templated_crds(each)]),
        "namespaces": [
            {
                "apiVersion": "v1",
                "kind": "Namespace",
                "metadata": {"name": name, "labels": {POD_SECURITY: "privileged"}},
            }
            for name in missing
        ],
        "changes": [
            {
                **_row(plan),
                "chart": plan.path or None,
                "values_file": helm.values_file(plan.request.system, plan.values),
            }
            for plan, _ in changes
        ],
    }


def _helm_connection(task: Task, helm: Helm) -> Result:
    """An option of kubernetes.core.helm that is left out falls back on K8S_AUTH_*, and these two exclude each other."""
    either = {"ca_cert": ""} if "K8S_AUTH_SSL_CA_CERT" in task._environ else {"context": CONTEXT}
    return {"kubeconfig": str(helm.kubeconfig), **either}


def _diff(plan: ReleasePlan, effects: Effects) -> Result:
    """Objects by name only: a template can put a credential anywhere."""

    def side(release: HelmRelease | None, shown: Manifest, **objects: list[Manifest]) -> Manifest:
        names = {key: [str(Ref.of(obj)) for obj in items] for key, items in objects.items() if items}
        chart = {"chart": f"{release.chart} {release.version}"} if release else {}
        return {**chart, **({"values": shown} if shown else {}), **names}

    old, new = values.changes(plan.before.values if plan.before else {}, plan.values)
    title = f"release {plan.namespace}/{plan.name}"
    return {
        "before_header": title,
        "after_header": title,
        "before": side(plan.before, old, deleted=effects.deleted),
        "after": side(plan.after, new, created=effects.created, updated=effects.updated),
    }
