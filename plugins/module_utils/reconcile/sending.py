"""The requests behind one step, for real or as a dry run. Each holds only if the object is still as it was read."""

from __future__ import annotations

from typing import Callable, TypeVar

from ..cluster.api_errors import ApiError
from ..cluster.client import Client
from ..common.errors import Failure
from ..common.manifests import content, merge, merge_patch, portable
from ..common.model import Api, Manifest, Ref
from ..common.values import pick
from .plan import UPDATE, Step

Reply = TypeVar("Reply")

CONFLICT_TRIES = 20
#: Server-side apply ignores a version when it creates, and no stored object has this one: so it only creates.
_ONLY_IF_NEW = {"resourceVersion": "1"}


class Outdated(Exception):
    """Someone has changed the object since it was read, or our own write did and its reply was lost."""


def store(client: Client, step: Step, dry_run: bool = False) -> Manifest:
    """Create or update the object, and return it as the server has it then."""
    if step.action != UPDATE:
        return _create(client, step, dry_run)
    bookkeeping = {"metadata": step.bookkeeping} if step.bookkeeping and not dry_run else {}
    if step.intent.manifest is None:
        return patch(client, step, merge(step.draft, bookkeeping), dry_run)
    if bookkeeping:  # Not part of the apply, or the next apply would remove it.
        step = step._replace(before=_send_patch(client, step, bookkeeping, dry_run))

    def apply(stored: Manifest) -> Manifest:
        conditions = pick(stored["metadata"], "uid", "resourceVersion")
        return client.apply(step.intent.api, _with_metadata(step.draft or {}, conditions), dry_run)

    return while_unchanged(client, step.intent.api, step.before or {}, apply)


def patch(client: Client, step: Step, wanted: Manifest, dry_run: bool = False) -> Manifest:
    return _send_patch(client, step, merge_patch(step.before or {}, wanted), dry_run)


def delete(client: Client, step: Step) -> None:
    while_unchanged(
        client,
        step.intent.api,
        step.before or {},
        lambda stored: client.delete(step.intent.api, stored, unchanged=True),
    )


def keeps_changing(ref: Ref) -> Failure:
    return Failure("Conflict", f"Others keep changing {ref}. Run the task again.")


def _create(client: Client, step: Step, dry_run: bool) -> Manifest:
    intent, draft = step.intent, step.draft or {}
    try:
        if intent.manifest is not None:
            return client.apply(intent.api, _with_metadata(draft, _ONLY_IF_NEW), dry_run)
        was_stored = "uid" in draft["metadata"]
        return client.create(intent.api, portable(intent.kind.pristine(draft) if was_stored else draft), dry_run)
    except ApiError as error:
        if error.code == 409:
            raise Outdated from None
        raise


def _send_patch(client: Client, step: Step, body: Manifest, dry_run: bool) -> Manifest:
    def send(stored: Manifest) -> Manifest:
        conditional = _with_metadata(body, pick(stored["metadata"], "resourceVersion"))
        return client.patch(step.intent.api, *step.ref[1:], conditional, dry_run, step.intent.manager)

    return while_unchanged(client, step.intent.api, step.before or {}, send)


def while_unchanged(client: Client, api: Api, before: Manifest, send: Callable[[Manifest], Reply]) -> Reply:
    """`send` writes under the version of the object that it gets. A new status also makes a new version: try again."""
    stored, ref = before, Ref.of(before)
    for _ in range(CONFLICT_TRIES):
        try:
            return send(stored)
        except ApiError as error:
            if error.code not in (404, 409):
                raise
        stored = client.get(api, ref.namespace, ref.name) or {}
        if not stored or _identity(stored) != _identity(before) or content(stored) != content(before):
            raise Outdated
    raise keeps_changing(ref)


def _identity(obj: Manifest) -> Manifest:
    return pick(obj["metadata"], "uid", "deletionTimestamp")


def _with_metadata(manifest: Manifest, metadata: Manifest) -> Manifest:
    return {**manifest, "metadata": {**manifest.get("metadata", {}), **metadata}}
