"""One object's part of a plan, and how it appears in a result."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..cluster.client import Client
from ..common.manifests import content, merge_patch, portable, presentable
from ..common.model import ERROR, UNKNOWN, Finding, Manifest, Readiness, Result
from ..common.values import pick
from ..kinds.base import Disruption
from .intents import Intent

NONE, CREATE, UPDATE, RECREATE, DELETE = "none", "create", "update", "recreate", "delete"

NOT_LOOKED_AT = Readiness(UNKNOWN, "it was not looked at; set wait to prove it ready")


@dataclass
class Step:
    intent: Intent
    before: Manifest | None = None
    #: What is sent: the user's manifest, or the stored object with the options' edits.
    draft: Manifest | None = None
    #: The object as it will be, and once written, as it is.
    after: Manifest | None = None
    action: str = NONE
    findings: list[Finding] = field(default_factory=list)
    disruption: Disruption | None = None
    #: Stored objects outside the plan that a re-creation destroys, and so creates again as they were.
    casualties: list[Manifest] = field(default_factory=list)
    readiness: Readiness = NOT_LOOKED_AT
    #: Whether the write has happened. None if its answer never came.
    written: bool | None = False

    @property
    def refused(self) -> bool:
        return any(finding.severity == ERROR for finding in self.findings)

    def note(self, *findings: Finding) -> None:
        self.findings += map(self.intent.locate, findings)

    def meaning(self, obj: Manifest) -> Manifest:
        return self.intent.kind.comparable(content(obj))

    def send(self, client: Client, dry_run: bool = False) -> Manifest:
        """Create or update the object."""
        api, ref, draft = self.intent.served.api, self.intent.ref, self.draft or {}
        if self.intent.recipe is None:
            return client.apply(api, draft, dry_run)
        if self.action == UPDATE and self.before:
            return client.patch(api, ref.namespace, ref.name, merge_patch(self.before, draft), dry_run)
        return client.create(api, portable(self.intent.kind.pristine(draft) if self.before else draft), dry_run)

    def shown(self, obj: Manifest) -> Manifest:
        return self.intent.kind.mask(presentable(obj))

    def diff(self) -> Result:
        before, after = (self._meaningful(obj) if obj else {} for obj in (self.before, self.after))
        header = str(self.intent.ref)
        diff = {"before": before, "after": after, "before_header": header, "after_header": header}
        if before == after and self.action != NONE:
            diff["prepared"] = f"{header}: only masked values or bookkeeping change"
        return diff

    def _meaningful(self, obj: Manifest) -> Manifest:
        shown = content(self.shown(obj))
        return {**shown, "metadata": pick(shown["metadata"], "name", "namespace", "labels", "annotations")}
