"""What Fluid's controllers share: they report a stall in a Warning Event only, and try again for ever."""

import hashlib
import re
import time

from ...api import identity
from ...errors import ApiError
from ..loop import StandIn, now
from .engines import GROUP

_RETRY_SECONDS = 20


class StallError(Exception):
    def __init__(self, message, reason="ErrorProcessRuntime"):
        super().__init__(message)
        self.reason = reason


class FluidController(StandIn):
    groups = (GROUP,)

    def __init__(self, loop):
        super().__init__(loop)
        self._warned = {}  # Event name: (count, first timestamp, when last sent)

    def sync(self, obj):
        raise NotImplementedError

    def reconcile(self, kind, name, namespace):
        obj = self.loop.get(kind, name, namespace)
        if obj and not self.has_fault(obj, "paused"):
            try:
                self.sync(obj)
            except StallError as stall:
                self.warn(obj, stall.reason, str(stall))
                self.loop.schedule(self, (kind, name, namespace), _RETRY_SECONDS)

    def users(self, obj):
        """The unfinished pods that mount the claim named like `obj`."""
        return [
            pod
            for pod in self.loop.list("Pod", obj["metadata"]["namespace"])
            if obj["metadata"]["name"] in claims(pod) and pod["status"].get("phase") not in ("Succeeded", "Failed")
        ]

    def warn(self, obj, reason, message):
        uid = obj["metadata"]["uid"]
        name = f"{obj['metadata']['name'][:200]}.{hashlib.sha256((uid + message).encode()).hexdigest()[:16]}"
        count, first, sent = self._warned.get(name, (0, now(), None))
        if sent and time.monotonic() < sent + _RETRY_SECONDS - 1:
            return
        event = {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": name, "namespace": obj["metadata"]["namespace"]},
            "involvedObject": {**dict(zip(("apiVersion", "kind", "name", "namespace"), identity(obj))), "uid": uid},
            "source": {"component": obj["kind"]},
            "type": "Warning",
            "reason": reason,
            "message": message,
            "count": count + 1,
            "firstTimestamp": first,
            "lastTimestamp": now(),
        }
        try:
            self.api.apply(event)
        except ApiError as error:
            if error.status != 403:  # The namespace is being deleted.
                raise
        self._warned[name] = count + 1, first, time.monotonic()


def claims(pod):
    volumes = pod["spec"].get("volumes", [])
    return [volume["persistentVolumeClaim"]["claimName"] for volume in volumes if "persistentVolumeClaim" in volume]


def name_problem(obj):
    name = obj["metadata"]["name"]
    if re.fullmatch(r"[a-z]([-a-z0-9]{0,61}[a-z0-9])?", name):
        return None
    return f'metadata.name: Invalid value: "{name}": a DNS-1035 label must start with an alphabetic character'
