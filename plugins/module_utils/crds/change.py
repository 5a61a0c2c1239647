"""What becomes of one CRD: the decision, the reasons to refuse it, and how it is shown. Nothing here does I/O."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..common.model import Finding, Manifest, Ref, Result
from ..common.text import counted, listed
from ..common.values import clone, dig, is_terminating, pick, put
from ..kinds.core.apis import CRD
from .mark import DIGEST_ANNOTATION, is_bundled, schema_digest
from .reading import fields, name_of, schemas, served_apis

CREATED, UPDATED, DELETED = "created", "updated", "deleted"
UNCHANGED, KEPT, ABSENT = "unchanged", "kept", "absent"

_CA_BUNDLE = ("spec", "conversion", "webhook", "clientConfig", "caBundle")


class Change(NamedTuple):
    name: str
    action: str
    before: Manifest | None
    after: Manifest | None

    @property
    def writes(self) -> bool:
        return self.action in (CREATED, UPDATED, DELETED)

    def as_result(self) -> Result:
        crd = self.after or self.before
        return {
            "kind": CRD.kind,
            "name": self.name,
            "changed": self.writes,
            "action": self.action,
            "bundled": bool(crd and is_bundled(crd)),
            "versions": [api.version for api in served_apis(crd)] if crd else [],
        }


def chosen(candidates: Sequence[Manifest], installed: Mapping[str, Manifest]) -> list[Manifest]:
    """One CRD for each name: the candidate in a version that its group already has, or else the first."""
    in_use = {(crd["spec"]["group"], version) for crd in installed.values() for version in schemas(crd)}
    choice: dict[str, Manifest] = {}
    for crd in candidates:
        if name_of(crd) not in choice or any((crd["spec"]["group"], version) in in_use for version in schemas(crd)):
            choice[name_of(crd)] = crd
    return list(choice.values())


def toward(wanted: Manifest, before: Manifest | None) -> Change:
    """The write that `wanted` asks for. An update may still prove empty, once the server has added its defaults."""
    name = name_of(wanted)
    if before is None:
        return Change(name, CREATED, None, _merged(wanted, {}))
    if is_bundled(wanted) and not is_bundled(before):
        return Change(name, KEPT, before, before)
    return settled(Change(name, UPDATED, before, _merged(wanted, before)))


def settled(change: Change) -> Change:
    if change.before and change.after and _content(change.before) == _content(change.after):
        return Change(change.name, UNCHANGED, change.before, change.before)
    return change


def _merged(wanted: Manifest, before: Manifest) -> Manifest:
    """The wanted spec, with the metadata that others have added, and the CA that an injector may have."""
    metadata = clone(before.get("metadata", {"name": name_of(wanted)}))
    metadata.get("annotations", {}).pop(DIGEST_ANNOTATION, None)
    for section in ("labels", "annotations"):
        metadata[section] = {**metadata.get(section, {}), **dig(wanted, "metadata", section, default={})}
    merged = {**pick(wanted, "apiVersion", "kind"), "metadata": metadata, "spec": clone(wanted["spec"])}
    if dig(merged, *_CA_BUNDLE[:-1]) and not dig(merged, *_CA_BUNDLE):
        put(merged, _CA_BUNDLE, dig(before, *_CA_BUNDLE))
    return merged


def _content(crd: Manifest) -> Manifest:
    metadata = {section: dig(crd, "metadata", section, default={}) for section in ("labels", "annotations")}
    return {**metadata, "conversion": {"strategy": "None"}, **crd["spec"]}


def finding(name: str, reason: str, message: str, hint: str, path: str = "") -> Finding:
    return Finding(path, message, hint, reason=reason, object=f"CRD {name}")


def obstacles(change: Change) -> Iterator[Finding]:
    """Why a CRD cannot become what is wanted, whatever its objects hold."""
    before, after = change.before, change.after
    if before is None or after is None:
        return
    if is_terminating(before):
        hint = "wait until it is gone; a finalizer on one of its objects holds it until that kind's controller runs"
        yield finding(change.name, "InUse", "it is being deleted", hint)
    lost = [version for version in dig(before, "status", "storedVersions", default=()) if version not in schemas(after)]
    if lost:
        message = f"the stored version {listed(lost)} would vanish, as the new CRD has only {listed(schemas(after))}"
        hint = (
            "keep a CRD that has it. Only a kind with no objects can move, by state=absent and a new install; "
            "otherwise install the new version on another cluster and move the workloads there"
        )
        yield finding(change.name, "Incompatible", message, hint, "spec.versions")


def removal_obstacles(change: Change, objects: Sequence[Manifest] | None, only_ours: bool) -> Iterator[Finding]:
    """Why a CRD is not removed without force. `objects` is None if they cannot be listed."""
    if objects is None:
        message = "it serves no version, so its stored objects cannot be counted"
        yield finding(change.name, "InUse", message, "serve a version again, or set force=true")
    elif objects:
        hint = "leave it installed while they are needed; force=true gives them up, with all that they run"
        yield finding(change.name, "InUse", f"removing it would delete {named(objects)}", hint)
    elif only_ours and change.before and not is_bundled(change.before):
        hint = "remove it with the tool that installed it, name its own source, or set force=true"
        yield finding(change.name, "InUse", "it is not the bundled CRD, but someone else's", hint)


def named(objects: Sequence[Manifest]) -> str:
    return f"{counted(len(objects), 'object')} ({listed(Ref.of(obj) for obj in objects)})"


def diff(changes: Sequence[Change]) -> Result:
    """A line for each CRD that comes or goes, and for each part of one that changes. Whole CRDs would fill pages."""
    sides: Result = {"before": {}, "after": {}}
    for change in changes:
        if change.action == UPDATED and change.before and change.after:
            before, after = _outline(change.before), _outline(change.after)
            sides["before"][change.name] = {key: value for key, value in before.items() if after.get(key) != value}
            sides["after"][change.name] = {key: value for key, value in after.items() if before.get(key) != value}
        elif change.writes and (crd := change.after or change.before):
            sides["after" if change.after else "before"][change.name] = _summary(crd)
    return sides


def _summary(crd: Manifest) -> str:
    return f"{crd['spec']['names']['kind']} {listed(schemas(crd))}" + (", bundled" if is_bundled(crd) else "")


def _outline(crd: Manifest) -> Manifest:
    outline = _content(crd)
    for section in ("labels", "annotations"):
        outline |= {f"{section} {key}": text for key, text in outline.pop(section).items() if key != DIGEST_ANNOTATION}
    for version in outline.pop("versions"):
        columns = ", ".join(column["name"] for column in version.get("additionalPrinterColumns", ()))
        settings = {**version, "schema": None, "additionalPrinterColumns": columns}
        outline |= {f"{version['name']} {key}": value for key, value in settings.items() if value}
    for name, schema in schemas(crd).items():
        outline |= {f"{name} field .{path}": text for path, text in fields(schema)}
    # The digest shows a change that lies only in descriptions, or in the text of a rule.
    return {**outline, "summary": _summary(crd), "schema": schema_digest(crd)[:19]}
