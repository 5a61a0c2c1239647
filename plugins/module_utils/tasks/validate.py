"""The part of `validate` that needs a cluster. The checks themselves run on the controller, with what this returns."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict

from ..cluster.api_errors import ApiError
from ..common.documents import pack
from ..common.errors import Failure
from ..common.model import Api, Finding, Manifest, Ref, Result
from ..common.schema import Served
from ..common.values import dig, pick
from ..entry.task import Task
from ..kinds.fluid.engines import DATASET, engine_serving
from ..kinds.registry import RECIPES
from ..kinds.substrate.apis import SANDBOX_CONFIG, WORKER_POOL
from ..reconcile.batch import read_inputs
from ..reconcile.catalog import Catalog
from ..reconcile.intents import is_crd, listed_options, manifests_of
from ..reconcile.namespaces import missing_namespaces
from ..reconcile.planning import Planner

NOT_INSTALLED = "NotInstalled"


def run(task: Task) -> Result:
    if not task.params["cluster"]:
        raise Failure("Invalid", "Offline validation runs in the action plugin. Call the task warmpool.k8s.validate.")
    task.check_mode = True
    survey = _Survey(task)
    # A dry run gives up at the first kind that the cluster lacks, so it gets only the others.
    task.params = {**task.params, "definitions": survey.manifests(), **survey.option_lists()}
    findings = [*survey.unserved, *_dry_run(task)]
    return {
        "namespace": task.namespace,
        "schemas": [
            {"api": [api.group, api.version, api.kind, api.plural, api.namespaced], "schema": served.schema}
            for api, served in survey.served.items()
            if "." in api.group and not api.group.endswith(".k8s.io")
        ],
        "stored": survey.referents(),
        "findings": [asdict(finding) for finding in findings],
        "unrehearsed": [asdict(finding) for finding in survey.unrehearsed],
    }


def _dry_run(task: Task) -> list[Finding]:
    """What `apply` would refuse, or warn of, in check mode."""
    catalog, intents, findings, _ = read_inputs(task)
    if task.params["create_namespaces"]:
        intents += missing_namespaces(task, catalog, intents)
    return Planner(task, catalog).plan(intents, findings).findings


class _Survey:
    """Sorts the input by whether the cluster serves its kind."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._catalog = Catalog(task.client, [item for item, _ in manifests_of(task.params) if is_crd(item)])
        self._places: set[tuple[Api, str]] = set()
        self.served: dict[Api, Served] = {}
        self.unserved: list[Finding] = []
        #: Stand for the objects that the server does not get to see: the unserved, and those of the input's own CRDs.
        self.unrehearsed: list[Finding] = []

    def manifests(self) -> list[Manifest]:
        kept = []
        for manifest, origin in manifests_of(self._task.params):
            group, _, version = manifest["apiVersion"].rpartition("/")
            ref = Ref.of(manifest)
            if self._admit(group, ref, [version], origin.locate(Finding("", ""), ref)):
                kept.append(pack(manifest, origin))
        return kept

    def option_lists(self) -> Result:
        """An entry of a kind that is not served is kept as one to be absent, so that the others keep their indexes."""
        lists = {key: list(self._task.params.get(key) or ()) for key in RECIPES}
        keys = {id(recipe): key for key, recipe in RECIPES.items()}
        for recipe, entry, origin in listed_options(self._task.params):
            if not isinstance(entry, Finding) and entry["state"] == "present":
                kind = recipe.kind(entry)
                ref = Ref(kind.api.kind, entry.get("namespace"), entry["name"])
                if not self._admit(kind.api.group, ref, kind.versions, origin.locate(Finding("", ""), ref)):
                    lists[keys[id(recipe)]][origin.index or 0] = {**entry, "state": "absent"}
        return lists

    def _admit(self, group: str, ref: Ref, versions: Iterable[str], place: Finding) -> bool:
        versions = list(versions)
        served = self._catalog.find(group, ref.kind, versions)
        if served is None or self._catalog.is_coming(served.api):
            self.unrehearsed.append(place)
        if served is None:
            said = self._catalog.not_installed(group, ref.kind, versions[0]).msg
            message, _, hint = said.rstrip(".").replace("; ", ". ", 1).partition(". ")
            words = {"message": _lowered(message), "hint": _lowered(hint), "reason": NOT_INSTALLED}
            self.unserved.append(Finding(**{**asdict(place), "path": "apiVersion", **words}))
        elif not self._catalog.is_coming(served.api):
            self.served[served.api] = served
            self._places.add((served.api, str(ref.namespace or self._task.namespace)))
        return served is not None

    def referents(self) -> list[Manifest] | None:
        """The stored objects that the input may refer to, without their content. None if some cannot be listed."""
        wanted: set[tuple[Api, str | None]] = set()
        for api, namespace in self._places:
            kinds = [SANDBOX_CONFIG.kind] if api.resource == WORKER_POOL.resource else []
            if engine := engine_serving(api.group, api.kind):
                kinds += [DATASET.kind, engine.template.api.kind] if engine.template else [DATASET.kind]
            found = (self._catalog.discovery.find(api.group, kind, [api.version]) for kind in kinds)
            wanted |= {(target, namespace if target.namespaced else None) for target in found if target}
        try:
            return [
                _outline(api, obj) for api, namespace in wanted for obj in self._task.client.list(api, namespace).items
            ]
        except ApiError as error:
            if error.code not in (403, 404):
                raise
            return None


def _outline(api: Api, obj: Manifest) -> Manifest:
    return {
        "apiVersion": api.api_version,
        "kind": api.kind,
        "metadata": pick(obj["metadata"], "name", "namespace"),
        "spec": pick(dig(obj, "spec", default={}), "sandboxClass"),
    }


def _lowered(text: str) -> str:
    return text[:1].lower() + text[1:]
