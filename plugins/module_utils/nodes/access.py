"""Finding Nodes on a server, and writing to them beside other writers."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Callable

from ..cluster.api_errors import ApiError
from ..cluster.client import Client, backoff
from ..common.errors import Failure
from ..common.model import Api, ArgSpec, Manifest
from ..common.values import dig, pick
from ..kinds.core.apis import NODE
from ..kinds.rules.names import SUBDOMAIN
from .matching import Matches, NodeEntry, match

#: The options that say which Node an entry means.
IDENTITY: ArgSpec = {
    "name": {"type": "str", "required": True},
    "aliases": {"type": "list", "elements": "str"},
    "optional": {"type": "bool", "default": False},
}

#: Up to this many names are read one by one, so that a few nodes cost the same in a cluster of any size.
MOST_SINGLE_READS = 48
CONFLICT_TRIES = 12


def list_if_allowed(client: Client, api: Api, namespace: str) -> list[Manifest] | None:
    """For what only refines an answer. None without the right."""
    try:
        return client.list(api, namespace).items
    except ApiError as error:
        if error.code != 403:
            raise
        return None


def essentials(node: Manifest) -> Manifest:
    """What matching and labelling read."""
    return {
        "kind": NODE.kind,
        "metadata": pick(node["metadata"], "name", "resourceVersion", "labels", "annotations"),
        "spec": pick(node["spec"], "taints"),
        "status": {"addresses": dig(node, "status", "addresses", default=())},
    }


def find_nodes(client: Client, entries: Sequence[NodeEntry], trim: Callable[[Manifest], Manifest]) -> Matches:
    names = sorted({word for entry in entries for word in entry.words if SUBDOMAIN.accepts(word)})
    if len(names) <= MOST_SINGLE_READS:
        nodes = [trim(node) for node in client.each(lambda name: client.get(NODE, None, name), names) if node]
        found = {node["metadata"]["name"] for node in nodes}
        if all(found.intersection(entry.words) for entry in entries if entry.aliases):
            return match(entries, nodes)
    return match(entries, client.list(NODE, trim=trim).items)


def patch_node(client: Client, node: Manifest, patch_for: Callable[[Manifest], Manifest], dry_run: bool) -> None:
    """Send `patch_for(node)`, which carries the node's version. After someone else's write, read and plan again."""
    name = node["metadata"]["name"]
    for attempt in range(CONFLICT_TRIES):
        try:
            if attempt:
                time.sleep(backoff(attempt - 1))
                node = client.request("GET", NODE.path(None, name))
            if patch := patch_for(node):
                client.patch(NODE, None, name, patch, dry_run)
            return
        except ApiError as error:
            if error.code != 409:
                raise
    raise Failure("Conflict", f"Someone else wrote to Node {name} at each of {CONFLICT_TRIES} tries. Run this again.")
