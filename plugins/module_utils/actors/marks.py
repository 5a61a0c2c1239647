"""The labels and annotations by which a run claims worker pods, so that a later run can clear up after it."""

from __future__ import annotations

import os
import secrets
import socket
import time
import zlib
from contextlib import suppress

from ..cluster.api_errors import ApiError
from ..cluster.client import Client
from ..common.model import Api, Manifest
from ..common.values import dig

#: On a pod that is to go. The value is the run's ID.
FENCE_LABEL = "warmpool/fenced-by"
#: With the run's ID, a label on a pool. Each run has a key of its own, since several may drain one pool's nodes.
AIM_PREFIX = "warmpool/fence-"
#: The ID of a run that has ended.
ENDED = "0"
_COST = "controller.kubernetes.io/pod-deletion-cost"
_COST_BEFORE = "warmpool/deletion-cost-before"
_CHANGED_AT = "warmpool/fenced-at"
_LOWEST_COST = str(-(2**31))


def new_run_id(lifetime: float) -> str:
    """It tells when the run is over at the latest, and which process it is."""
    return f"{int(time.time() + lifetime)}-{_machine()}-{os.getpid()}-{secrets.token_hex(2)}"


def has_ended(run_id: str) -> bool:
    """Other runs may be removing workers right now, and their fences must hold."""
    try:
        expiry, machine, process = run_id.split("-")[:3]
        if machine == _machine():
            os.kill(int(process), 0)
        return time.time() > int(expiry)
    except PermissionError:
        return time.time() > int(expiry)
    except (ProcessLookupError, ValueError, OverflowError):
        return True


def _machine() -> str:
    """The same wherever process IDs mean the same: containers may share a host's name."""
    name = socket.gethostname()
    with suppress(OSError), open("/proc/sys/kernel/random/boot_id") as boot:
        name += boot.read() + os.readlink("/proc/self/ns/pid")
    return f"{zlib.crc32(name.encode()):08x}"


def claim(run_id: str) -> Manifest:
    """It changes the pod each time, which makes Substrate read the pool's labels again."""
    return {"labels": {FENCE_LABEL: run_id}, "annotations": {_CHANGED_AT: f"{time.time():.3f}"}}


def first_to_go(pod: Manifest, run_id: str) -> Manifest:
    annotations = dig(pod, "metadata", "annotations", default={})
    before = annotations.get(_COST_BEFORE, annotations.get(_COST, ""))
    return {"labels": {FENCE_LABEL: run_id}, "annotations": {_COST: _LOWEST_COST, _COST_BEFORE: before}}


def unclaim(pod: Manifest) -> Manifest:
    before = dig(pod, "metadata", "annotations", _COST_BEFORE)
    cost = {} if before is None else {_COST: before or None, _COST_BEFORE: None}
    return {"labels": {FENCE_LABEL: None}, "annotations": {_CHANGED_AT: None, **cost}}


def write(client: Client, api: Api, namespace: str, name: str, metadata: Manifest, dry_run: bool = False) -> None:
    """An object that is gone needs no mark."""
    try:
        client.patch(api, namespace, name, {"metadata": metadata}, dry_run)
    except ApiError as error:
        if error.code != 404:
            raise
