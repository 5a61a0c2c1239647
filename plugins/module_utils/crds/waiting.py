"""Wait until a written CRD is usable, or a deleted one is gone."""

from __future__ import annotations

import time
from collections.abc import Iterator

from ..cluster.api_errors import ApiError
from ..cluster.client import Client, backoff
from ..cluster.discovery import Discovery
from ..common.errors import Failure
from ..common.model import Manifest, Ref
from ..common.text import listed
from ..common.values import condition, dig
from ..kinds.core.apis import CRD
from .change import CREATED, Change
from .reading import name_of, schemas, served_apis


def is_established(crd: Manifest) -> bool:
    return condition(crd, "Established").get("status") == "True"


def stored_objects(client: Client, crd: Manifest) -> list[Manifest] | None:
    """None if the CRD serves no version through which to read them."""
    if not is_established(crd):
        return []
    apis = served_apis(crd)
    return client.list(apis[0]).items if apis else None


def until_usable(client: Client, change: Change, deadline: float) -> None:
    """Established, and published where the next task will look: discovery and OpenAPI trail the CRD itself."""
    if not change.writes and change.after and is_established(change.after):
        return
    for _ in _tries(deadline):
        crd = client.get(CRD, None, change.name)
        if crd is None:
            raise Failure("Conflict", f"CRD {change.name} was deleted by someone else before it became usable.")
        names = condition(crd, "NamesAccepted")
        if names.get("status") == "False":
            raise Failure(
                "Stalled",
                f"CRD {change.name} is not served under its names: {names.get('message')}. "
                f"Another CRD of the group {crd['spec']['group']} has that name; rename one of the two.",
            )
        if is_established(crd) and _is_published(client, crd, change.action):
            return
    raise Failure(
        "Timeout",
        f"CRD {change.name} is stored, but the API server did not start to serve it in time. "
        "Run the task again, with a longer wait_timeout if the control plane is slow.",
    )


def _is_published(client: Client, crd: Manifest, action: str) -> bool:
    discovery = Discovery(client)
    for api in served_apis(crd):
        if not discovery.find(api.group, api.kind, [api.version]):
            return False
        if action != CREATED and _spec_fields(schemas(crd)[api.version]) != _spec_fields(discovery.served(api).schema):
            return False
    return True


def _spec_fields(schema: Manifest | None) -> set[str]:
    """What tells one generation of a kind from the next."""
    return set(dig(schema, "properties", "spec", "properties", default=()))


def until_gone(client: Client, crd: Manifest, deadline: float) -> None:
    for _ in _tries(deadline):
        if dig(client.get(CRD, None, name_of(crd)), "metadata", "uid") != crd["metadata"]["uid"]:
            return
    try:
        remaining = stored_objects(client, crd) or []
    except ApiError:  # The kind has just stopped being served.
        remaining = []
    held = [
        f"{Ref.of(obj)} has the finalizer {listed(obj['metadata']['finalizers'])}"
        for obj in remaining or [crd]
        if obj["metadata"].get("finalizers")
    ]
    cause = f": {listed(held)}" if held else ""
    raise Failure(
        "Timeout",
        f"CRD {name_of(crd)} is still being deleted{cause}. "
        "It goes after its last object, and only that kind's controller may lift a finalizer: check that it runs.",
    )


def _tries(deadline: float) -> Iterator[None]:
    """At least one, and then more until the deadline."""
    attempt = 0
    while True:
        yield
        if time.monotonic() >= deadline:
            return
        time.sleep(backoff(attempt))
        attempt += 1
