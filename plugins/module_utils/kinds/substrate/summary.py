"""What the report says of a pool."""

from __future__ import annotations

from contextlib import suppress

from ...common.model import Manifest
from ...common.quantity import parse_quantity
from ...common.text import counted
from ...common.values import dig
from ...common.world import Unreadable, World
from ..base import Section, Summary, System
from ..rules.resources import GPU
from . import pool_spec
from .workers import workers

SUBSTRATE = System("substrate", "Agent Substrate")
POOLS = Section(SUBSTRATE, "pools", "pool", has_workers=True, has_actors=True)


def pool_summary(pool: Manifest, world: World) -> Summary:
    gpus = parse_quantity(dig(pool, "spec", "template", "resources", "limits", GPU))
    details = [
        pool_spec.sandbox_class(pool),
        *([f"{counted(int(gpus), 'GPU')} each"] if gpus else []),
        _short(pool_spec.image(pool)),
    ]
    with suppress(Unreadable):
        return Summary(details, nodes=[name for pod in workers(pool, world) if (name := dig(pod, "spec", "nodeName"))])
    return Summary(details)


def _short(image: str) -> str:
    return image.partition("@")[0].rpartition("/")[2]
