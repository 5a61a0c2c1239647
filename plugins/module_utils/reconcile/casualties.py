"""Objects that the cluster deletes along with one that is re-created, as a Runtime goes with its Dataset."""

from __future__ import annotations

from collections.abc import Sequence

from ..cluster.api_errors import ApiError
from ..cluster.client import Client
from ..cluster.live import LiveWorld
from ..common.manifests import portable
from ..common.model import WARNING, Finding, Manifest, Ref
from ..kinds.registry import known_kind
from .steps import DELETE, RECREATE, Step


def include_casualties(client: Client, steps: Sequence[Step]) -> None:
    """Those that have a step are re-created by it. The others are noted in the step that destroys them."""
    recreated = [step for step in steps if step.action == RECREATE and not step.refused]
    if not recreated:
        return
    planned = {step.intent.ref: step for step in steps}
    with LiveWorld(client) as world:
        found = world.ask(lambda step: list(step.intent.kind.casualties(step.before or {}, world)), recreated)
    for step, casualties in zip(recreated, found):
        for obj in casualties:
            own = planned.get(Ref.of(obj))
            if own is None:
                restore(client, obj, dry_run=True)  # Without the right to bring it back, nothing is deleted.
                step.casualties.append(obj)
                step.note(Finding("", f"{Ref.of(obj)} goes with it, and is created again as it is", severity=WARNING))
            elif own.action != DELETE:
                own.action = RECREATE


def restore(client: Client, obj: Manifest, dry_run: bool = False) -> None:
    group, _, version = obj["apiVersion"].rpartition("/")
    if kind := known_kind(group, obj["kind"]):
        try:
            client.create(kind.api.at(version), portable(kind.pristine(obj)), dry_run)
        except ApiError as error:
            if error.code != 409:  # It is there, which is all that is wanted.
                raise
