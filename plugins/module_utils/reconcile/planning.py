"""Decides what has to be written, and checks all of it before anything is."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace

from ..cluster.api_errors import ApiError
from ..cluster.live import LiveWorld
from ..cluster.refusals import UNKNOWN_FIELD, explain
from ..cluster.scopes import EXACT_READS
from ..common.manifests import merge, portable
from ..common.model import WARNING, Finding, Manifest
from ..common.text import listed
from ..common.values import is_terminating
from ..entry.task import Task
from ..kinds.core.apis import NAMESPACE
from ..kinds.rules.metadata import check_metadata
from .casualties import include_casualties
from .catalog import Catalog
from .guard import review
from .intents import Intent, batch_intents, is_crd, manifests_of
from .managed_fields import is_applied
from .steps import CREATE, DELETE, NONE, RECREATE, UPDATE, Step
from .targets import terminating

#: In a real run with more creations than this, those that differ only in name share one dry run.
SEPARATE_DRY_RUNS = 100
CONFLICT_TRIES = 20


class Planner:
    def __init__(self, task: Task, catalog: Catalog) -> None:
        self._task = task
        self._client = task.client
        self.catalog = catalog
        self._new_namespaces: set[str | None] = set()

    def plan(self, intents: Sequence[Intent]) -> list[Step]:
        """Problems with an object are in its step's findings. Nothing is written."""
        steps = [Step(intent) for intent in intents]
        readable = [step for step in steps if _is_addressable(step)]
        for step, stored in zip(readable, self._read([step.intent for step in readable])):
            self._draft(step, stored)
        self._new_namespaces = {
            step.intent.ref.name for step in steps if step.action == CREATE and step.intent.served.api == NAMESPACE
        }
        self._rehearse([step for step in steps if step.action != NONE])
        include_casualties(self._client, steps)
        review(self._client, steps)
        return steps

    def _read(self, intents: Sequence[Intent]) -> Sequence[Manifest | None]:
        if len(intents) <= EXACT_READS:
            return self._client.each(self._get, intents)
        with LiveWorld(self._client, whole=True) as world:
            return world.ask(lambda intent: world.get(intent.served.api, *intent.ref[1:]), intents)

    def _get(self, intent: Intent) -> Manifest | None:
        return self._client.get(intent.served.api, intent.ref.namespace, intent.ref.name)

    def _draft(self, step: Step, stored: Manifest | None) -> None:
        intent = step.intent
        step.before = stored
        if stored:
            self._task.secrets.add_masked(stored, intent.kind.mask(stored))
        if intent.absent:
            step.action = DELETE if stored and not is_terminating(stored) else NONE
            return
        if stored and is_terminating(stored):
            cause = terminating(stored)
            step.note(Finding("", f"it is being deleted, and {cause.message}", cause.hint, reason=cause.reason))
            return
        draft, findings = intent.draft(stored)
        self._task.secrets.add_masked(draft, intent.kind.mask(draft))
        step.note(*findings, *_check(intent, draft, stored))
        step.draft = step.after = draft
        if stored is None:
            step.action = CREATE
        elif is_applied(draft, stored) if intent.manifest else step.meaning(draft) == step.meaning(stored):
            step.after = stored
        else:
            step.action = UPDATE

    def _rehearse(self, steps: Sequence[Step]) -> None:
        """Ask the server about each write, with a dry run."""
        share = not self._task.check_mode and sum(step.action == CREATE for step in steps) > SEPARATE_DRY_RUNS
        groups: dict[object, list[Step]] = {}
        for step in steps:
            groups.setdefault(_likeness(step) if share and step.action == CREATE else id(step), []).append(step)
        self._client.each(self._rehearse_one, [group[0] for group in groups.values()])
        doubtful = [step for first, *others in groups.values() if first.refused for step in others]
        self._client.each(self._rehearse_one, doubtful)

    def _rehearse_one(self, step: Step) -> None:
        if step.action == DELETE:
            self._client.delete(step.intent.served.api, step.before or {}, dry_run=True)
        elif self.catalog.is_coming(step.intent.served.api):
            self._settle(step, merge(step.before, step.draft) if step.intent.manifest else step.draft, [])
        elif step.action == CREATE:
            self._rehearse_creation(step)
        else:
            self._rehearse_update(step)

    def _rehearse_creation(self, step: Step) -> None:
        manifest = portable(step.draft or {})
        elsewhere = step.intent.ref.namespace in self._new_namespaces
        if elsewhere:  # The server refuses a dry run in a namespace that does not exist yet.
            manifest["metadata"]["namespace"] = self._client.default_namespace
        try:
            foreseen = self._client.create(step.intent.served.api, manifest, dry_run=True)
        except ApiError as error:
            # A clash of names comes only after all checks have passed. A refusal elsewhere may not hold here.
            if error.code != 409 and not (elsewhere and error.code in (403, 404)):
                _note_refusal(step, explain(error, step.intent.served))
        else:
            step.after = {**portable(foreseen), "metadata": portable(step.draft or {})["metadata"]}

    def _rehearse_update(self, step: Step) -> None:
        for _ in range(CONFLICT_TRIES):
            try:
                foreseen = step.send(self._client, dry_run=True)
            except ApiError as error:
                if error.code not in (404, 409):
                    guess = merge(step.before, step.draft) if step.intent.manifest else step.draft
                    self._settle(step, guess, explain(error, step.intent.served))
                    return
            else:
                if _version(foreseen) == _version(step.before):
                    self._settle(step, foreseen, [])
                    return
            # Somebody wrote since we read, and their change must not pass for ours.
            step.findings, step.action = [], NONE
            self._draft(step, self._get(step.intent))
            if step.action != UPDATE:
                break
        if step.action == CREATE:
            self._rehearse_creation(step)
        elif step.action == UPDATE:
            step.note(Finding("", "others keep changing it", "run the task again", reason="Conflict"))

    def _settle(self, step: Step, foreseen: Manifest | None, refusals: list[Finding]) -> None:
        """Choose the action for an update, now that its outcome is known."""
        if step.before is None or foreseen is None:
            return
        step.after = foreseen
        before, after = step.meaning(step.before), step.meaning(foreseen)
        if before == after and not refusals:
            step.action, step.after = NONE, step.before
            return
        kind, policy = step.intent.kind, step.intent.params.get("on_immutable")
        with LiveWorld(self._client) as world:
            (frozen,) = world.ask(lambda old: list(kind.frozen(old, after, world)), [before])
        frozen = frozen or [item for item in refusals if item.reason == "Immutable"]
        if frozen and policy == "recreate":
            step.action = RECREATE
            if not self.catalog.is_coming(step.intent.served.api):
                self._rehearse_creation(step)
            return
        _note_refusal(step, [item for item in refusals if item.reason != "Immutable"])
        if policy == "store" and kind.stores_frozen:
            step.note(*(replace(item, severity=WARNING, hint="it is stored all the same") for item in frozen))
        else:
            hint = "set on_immutable: recreate to delete the object and create it again"
            step.note(*(replace(item, reason="Immutable", hint=item.hint or hint) for item in frozen))


def batch_plan(task: Task) -> tuple[Planner, list[Intent], list[Finding]]:
    """A planner and the intents for the manifests and option lists of `task`."""
    present = task.params.get("state") != "absent"
    crds = [manifest for manifest, _ in manifests_of(task.params) if present and is_crd(manifest)]
    pending = (task.params.get("pending_crds") or ()) if task.check_mode else ()
    catalog = Catalog(task.client, crds, pending)
    intents, findings = batch_intents(task.params, task.namespace, catalog)
    if catalog.assumed:
        missing = listed(sorted(catalog.assumed))
        task.warn(f"The cluster has no CRD {missing}. A real run fails until the playbook warmpool.k8s.crds has run.")
    return Planner(task, catalog), intents, findings


def _is_addressable(step: Step) -> bool:
    """A name that cannot be part of a URL is refused before any request is made with it."""
    for field, name in (("name", step.intent.ref.name), ("namespace", step.intent.ref.namespace)):
        if name is not None and (name in ("", ".", "..") or "/" in name or "%" in name):
            hint = "use lower-case letters, digits and hyphens"
            step.note(Finding(f"metadata.{field}", f'"{name}" is not a valid {field}', hint))
    return not step.findings


def _check(intent: Intent, draft: Manifest, stored: Manifest | None) -> list[Finding]:
    """A fault that the stored object has already does not stop an edit, such as scaling a broken pool to zero."""
    findings = [*check_metadata(draft), *intent.kind.check(draft)]
    old = set(intent.kind.check(stored)) if findings and stored and intent.recipe else ()
    return [replace(finding, severity=WARNING) if finding in old else finding for finding in dict.fromkeys(findings)]


def _note_refusal(step: Step, refusals: list[Finding]) -> None:
    """Where our own checks found fault, the server mostly repeats them in other words."""
    step.note(*(item for item in refusals if item.message == UNKNOWN_FIELD) if step.refused else refusals)


def _likeness(step: Step) -> str:
    draft = step.draft or {}
    return json.dumps({**draft, "metadata": {**draft["metadata"], "name": None}})


def _version(obj: Manifest | None) -> object:
    return obj and obj["metadata"].get("resourceVersion")
