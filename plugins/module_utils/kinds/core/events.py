"""Events, and the times that Kubernetes records. Times are seconds since the epoch, by the cluster's clocks."""

from __future__ import annotations

from datetime import datetime

from ...common.model import Manifest
from ...common.values import dig
from ...common.world import Query, World
from .apis import EVENT

#: Seconds by which the cluster's clocks and ours may differ without that being noticed.
CLOCK_TOLERANCE = 3


def seconds(timestamp: str | None) -> float:
    return datetime.fromisoformat(timestamp.replace("Z", "+00:00")).timestamp() if timestamp else 0


def last_seen(event: Manifest) -> float:
    times = (dig(event, "series", "lastObservedTime"), event.get("lastTimestamp"), event.get("eventTime"))
    return max(map(seconds, times))


def last_written(obj: Manifest, subresource: str | None = None) -> float:
    """When anyone last changed a whole object, or its `subresource`."""
    entries = obj["metadata"].get("managedFields", ())
    return max((seconds(entry.get("time")) for entry in entries if entry.get("subresource") == subresource), default=0)


def warnings_query(obj: Manifest) -> Query:
    metadata = obj["metadata"]
    return Query(EVENT, metadata.get("namespace"), (), (("type", "Warning"), ("involvedObject.uid", metadata["uid"])))


def warnings_about(obj: Manifest, world: World) -> list[Manifest]:
    """The Warning Events about `obj`, oldest first."""
    return sorted(world.select(warnings_query(obj)), key=last_seen)
