"""The ResourceClaimTemplate through which pods join a domain. The driver creates it, and puts a finalizer on it."""

from __future__ import annotations

from contextlib import suppress

from ...common.model import Cause, Manifest, Ref
from ...common.values import dig, is_terminating
from ...common.world import Unreadable, World
from .members import DOMAIN, DOMAIN_LABEL, SYNC_SECONDS

TEMPLATE_NAME = ("spec", "channel", "resourceClaimTemplate", "name")

_TEMPLATE = ("resource.k8s.io", "ResourceClaimTemplate", ("v1", "v1beta2", "v1beta1"))
_RENAME = "give this domain another claim_template, with on_immutable: recreate"
#: Seconds that the driver needs at most to remove the template of a domain that is being deleted.
_REMOVAL_PATIENCE = 10


def template_of(domain: Manifest, world: World) -> Manifest | None:
    """The template with the name that the domain gives, whoever owns it."""
    name, served = dig(domain, *TEMPLATE_NAME), world.served(*_TEMPLATE)
    return world.get(served.api, domain["metadata"].get("namespace"), name) if name and served else None


def template_problem(template: Manifest, domain: Manifest, world: World) -> Cause | None:
    """Why pods cannot join `domain` through `template`, if they cannot."""
    name, uid = str(Ref.of(template)), dig(template, "metadata", "labels", DOMAIN_LABEL)
    if uid and uid == domain["metadata"].get("uid"):
        if not is_terminating(template):
            return None
        message = "somebody has deleted it, and the driver's finalizer keeps it in that state while the domain exists"
        hint = "once no workload uses the domain, delete the domain and create it again"
        return Cause("TemplateTerminating", name, message, hint, permanent=True, patience=SYNC_SECONDS)
    owner = _domain_with(uid, template["metadata"]["namespace"], world) if uid else None
    if owner and not is_terminating(owner):
        message = f"it belongs to {Ref.of(owner)}, so pods that claim it join that domain"
        hint = (
            f"{_RENAME}, or delete that domain once no workload uses it; "
            "deleting the template alone hangs on the driver's finalizer"
        )
    elif owner or is_terminating(template):
        hint = f"wait until it is gone, or {_RENAME}"
        return Cause("TemplateNameTaken", name, "it is about to be removed", hint, patience=_REMOVAL_PATIENCE)
    elif uid:
        message = f"it belongs to another domain, with the UID {uid}, so pods that claim it do not join this one"
        hint = f"{_RENAME}; if that domain is gone, the driver removes the template within 10 minutes"
    else:
        message = "the driver did not create it, so pods that claim it do not join this domain"
        hint = f"{_RENAME}, or delete the template if no workload uses it"
    return Cause("TemplateNameTaken", name, message, hint, permanent=True, patience=SYNC_SECONDS)


def _domain_with(uid: str, namespace: str, world: World) -> Manifest | None:
    with suppress(Unreadable):
        return next((item for item in world.list(DOMAIN, namespace) if item["metadata"].get("uid") == uid), None)
    return None
