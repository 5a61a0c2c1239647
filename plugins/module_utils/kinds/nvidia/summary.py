"""What the report says of ComputeDomains and their cliques."""

from __future__ import annotations

from contextlib import suppress

from ...common.model import Manifest, Ref
from ...common.text import counted, listed
from ...common.world import Unreadable, World
from ..base import Section, Summary, System
from .members import cliques_of, daemons_of, members_of

NVIDIA = System("nvidia", "NVIDIA's DRA driver")
DOMAINS = Section(NVIDIA, "compute_domains", "compute domain")
CLIQUES = Section(NVIDIA, "cliques", "clique")


def domain_summary(domain: Manifest, world: World) -> Summary:
    members = members_of(domain, world)
    ready = sum(member.ready for member in members)
    details = [f"{ready} of {counted(len(members), 'node')} Ready" if members else "no node has joined"]
    with suppress(Unreadable):
        cliques = cliques_of(domain["metadata"]["uid"], world)
        return Summary(details, parts=[(clique, _alias(clique, Ref.of(domain))) for clique in cliques])
    return Summary(details)


def clique_summary(clique: Manifest) -> Summary:
    nodes, ref = sorted(daemon.node for daemon in daemons_of(clique)), Ref.of(clique)
    unknown_domain = ref._replace(name=ref.name.partition(".")[0][:8])
    return Summary([f"on {listed(nodes, 3)}"] if nodes else [], alias=_alias(clique, unknown_domain))


def _alias(clique: Manifest, domain: Ref) -> Ref:
    """A clique's name is its domain's UID, a fabric's UUID and a number."""
    fabric, dot, number = Ref.of(clique).name.partition(".")[2].partition(".")
    return Ref("Clique", domain.namespace, f"{domain.name} ({fabric[:8]}{dot}{number})")
