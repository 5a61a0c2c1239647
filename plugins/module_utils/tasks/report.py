"""Looks at everything once, and lays it out for people and for later jobs."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from ..cluster.api_errors import ApiError
from ..cluster.live import LiveWorld
from ..common.errors import Failure
from ..common.model import Goal, Manifest, Ref, Result
from ..common.output import write_whole
from ..common.text import listed, sentence
from ..common.world import Query, Unreadable, World
from ..entry.task import Task
from ..kinds.base import Kind
from ..kinds.nvidia.domain import CLIQUE_KIND
from ..kinds.rules.names import DNS_LABEL
from ..kinds.substrate import pool
from ..reconcile.targets import Target, goal_of
from ..report import survey
from ..report.artifacts import artifacts
from ..report.fleet import FORBIDDEN, NOT_INSTALLED, SECTIONS, Fleet, Row, Source
from ..report.page import page
from ..report.table import table

#: A count or a percentage of workers means nothing for a domain or a clique.
_WITH_WORKERS = ("pools", "runtimes", "datasets")


class _Member(NamedTuple):
    section: str
    kind: Kind
    obj: Manifest


def run(task: Task) -> Result:
    params = task.params
    namespaces = _namespaces(params["namespaces"])
    if params["rows"] < 0 or not params["systems"]:
        raise Failure("Invalid", "rows must be 0 or more, and systems must name at least one system.")
    goal = goal_of(pool.KIND, params)
    try:
        with LiveWorld(task.client) as world:
            fleet = _survey(task, world, namespaces, goal)
    except ApiError as error:
        if error.code != 400 or not params["label_selector"]:
            raise
        example = "Write it as in team=search,tier!=test."
        raise Failure("Invalid", f"The label selector is not valid: {sentence(error.said)} {example}") from None
    result: Result = {"report": artifacts(fleet), "table": table(fleet, params["rows"])}
    if params["html"] and not task.check_mode:
        result["html"] = write_whole(params["html"], page(fleet, params["title"]).encode(errors="replace"), "the page")
    return result


def _namespaces(given: Sequence[str]) -> list[str]:
    names = [*dict.fromkeys(filter(None, map(str.strip, given)))]
    if wrong := [f'"{name}"' for name in names if not DNS_LABEL.accepts(name)]:
        raise Failure("Invalid", f"No namespace can be named {listed(wrong)}. Give a list, or names between commas.")
    return names


def _survey(task: Task, world: LiveWorld, namespaces: list[str], goal: Goal) -> Fleet:
    selector = task.params["label_selector"] or ""
    names = [name for name in survey.SYSTEMS if name in task.params["systems"]]
    found = [_find(name, world, namespaces, task.client.default_namespace, selector) for name in names]
    members = {Ref.of(member.obj): member for _, some in found for member in some}
    domains = [member.obj for member in members.values() if member.section == "compute_domains"]
    for cliques in world.ask(lambda domain: survey.cliques_of_domain(domain, world), domains):
        members.update((Ref.of(clique), _Member("cliques", CLIQUE_KIND, clique)) for clique in cliques)

    def of(section: str) -> list[_Member]:
        inside = (member for member in members.values() if member.section == section)
        return sorted(inside, key=lambda member: Ref.of(member.obj)[1:])

    rows = world.ask(
        lambda member: _row(member, goal, task, world), [member for name in SECTIONS for member in of(name)]
    )
    by_uid = {domain["metadata"]["uid"]: Ref.of(domain) for domain in domains}
    rows = [
        row._replace(alias=survey.clique_alias(row.ref, by_uid)) if row.section == "cliques" else row for row in rows
    ]
    placed = world.ask(lambda member: survey.worker_nodes(member.obj, world), of("pools"))
    workers = Counter(name for names in placed for name in names)
    where = f"namespace{'s' * (len(namespaces) > 1)} {listed(namespaces)}" if namespaces else "all namespaces"
    return Fleet(
        rows=[row.masked(task.secrets.text) for row in rows],  # Only now are all the secrets known.
        nodes=[survey.node_of(member.obj, world, workers) for member in of("nodes")],
        sources=[source for source, _ in found],
        scope=", ".join(filter(None, [task.client.server, where, selector])),
        time=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(world.now())),
    )


def _find(name: str, world: LiveWorld, namespaces: list[str], own: str, selector: str) -> tuple[Source, list[_Member]]:
    """One system's objects. A user who may not look everywhere still gets their `own` namespace."""
    system = survey.SYSTEMS[name]
    served = {
        kind: it.api for kind in system.kinds if (it := world.served(kind.api.group, kind.api.kind, kind.versions))
    }
    if not served:
        return Source(name, NOT_INSTALLED, f"{system.title} is not installed: the cluster has none of its CRDs."), []
    refusals: dict[str, None] = {}

    def listing(place: tuple[Kind, str | None]) -> Sequence[Manifest]:
        kind, namespace = place
        try:
            return world.select(Query(served[kind], namespace, selector=selector if kind.api.namespaced else ""))
        except Unreadable as error:
            refusals[str(error)] = None
            return listing((kind, own)) if namespace is None and kind.api.namespaced else ()

    places = [(kind, it) for kind in served for it in (namespaces if namespaces and kind.api.namespaced else [None])]
    lists = world.ask(listing, places)
    members = [_Member(system.kinds[kind], kind, obj) for (kind, _), found in zip(places, lists) for obj in found]
    if not refusals:
        return Source(name), members
    first, *others = refusals
    more = f", and lacks {len(others)} more such rights" if others else ""
    advice = f"Ask for the read-only rights in examples/rbac, or leave {name} or some namespaces out of the report."
    return Source(name, FORBIDDEN, f"This user has {first}{more}. {advice}"), members


def _row(member: _Member, goal: Goal, task: Task, world: World) -> Row:
    section, kind, obj = member
    ref, goal = Ref.of(obj), goal if section in _WITH_WORKERS else Goal()
    readiness = Target(kind, kind.api, ref.namespace, goal=goal, secrets=task.secrets).judge(ref, obj, world)
    warnings: list[str] = []
    with suppress(Unreadable):
        warnings.extend(map(str, kind.advise(obj, world)))
    return Row(section, ref, readiness, survey.detail(section, obj, world), tuple(warnings))
