"""ComputeDomain. Its own status says Ready with no nodes and flickers, so it is judged by what it is for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import ClassVar

from ...common.batch import Batch, BatchItem
from ...common.model import WARNING, ArgSpec, Cause, Finding, Goal, Manifest, Params, Readiness, Ref, Result
from ...common.options import MIN_READY
from ...common.schema import Served
from ...common.text import counted, listed
from ...common.values import clone, differences, dig, is_terminating, put
from ...common.world import Unreadable, World
from ..base import Kind, Recipe, Summary
from ..rules.fields import mapping
from ..rules.names import SUBDOMAIN
from .clique import Clique
from .members import (
    CLIQUE,
    DOMAIN,
    DOMAIN_LABEL,
    INSTALL_HINT,
    Member,
    cliques_of,
    daemon_causes,
    members_of,
    too_few,
)
from .summary import CLIQUES, DOMAINS, clique_summary, domain_summary

#: The controller copies and prunes entries every 2 s, so a picture that lasts longer is true.
HOLD = 3
CONTROLLER_PATIENCE = 10

GOAL_OPTIONS: ArgSpec = {
    "wait_for": {"type": "str", "choices": ["usable", "formed"], "default": "usable"},
    "single_clique": {"type": "bool", "default": False},
}

_TEMPLATE = ("resource.k8s.io", "ResourceClaimTemplate", ("v1", "v1beta2", "v1beta1"))
_TEMPLATE_NAME = ("spec", "channel", "resourceClaimTemplate", "name")
_MODE = ("spec", "channel", "allocationMode")
_NODES = ("spec", "numNodes")
_DEFAULTS: dict[tuple[str, ...], object] = {_MODE: "Single", _NODES: 0}
_DRIVER_HINT = "install NVIDIA's DRA driver with compute domains switched on, or read its controller's log"


class Domain(Kind):
    rank = 40
    judged = True
    goal_options = tuple(GOAL_OPTIONS)
    install_hint = INSTALL_HINT
    section = DOMAINS

    def check(self, manifest: Manifest) -> Iterator[Finding]:
        if manifest.get("spec") is None:
            hint = "give spec.channel.resourceClaimTemplate.name"
            yield Finding("spec", "is required: the driver's controller crashes on a domain without it", hint)
        yield from SUBDOMAIN.check(dig(manifest, *_TEMPLATE_NAME), ".".join(_TEMPLATE_NAME))
        nodes = dig(manifest, *_NODES)
        if isinstance(nodes, int) and nodes < 0:
            yield Finding("spec.numNodes", f"{nodes} is negative", "give 0 or more")

    def conflicts(self, item: BatchItem, batch: Batch) -> Iterator[Finding]:
        name = dig(item.manifest, *_TEMPLATE_NAME)
        if isinstance(name, str) and (first := batch.rival(item, "claim template", item.ref.namespace, name)):
            message = f"{first.ref} {first.place} names this template too, and only one domain can have it"
            yield Finding(".".join(_TEMPLATE_NAME), message, "give each domain its own claim_template")

    def comparable(self, manifest: Manifest) -> Manifest:
        plain = {**manifest, "spec": clone(mapping(manifest.get("spec")))}
        for path, default in _DEFAULTS.items():
            if dig(plain, *path) is None:
                put(plain, path, default)
        return plain

    def frozen(self, before: Manifest, after: Manifest, world: World) -> Iterator[Finding]:
        for path in differences(before["spec"], after["spec"], ("spec",)):
            yield Finding(".".join(path), "a ComputeDomain's spec cannot be changed")

    def guard(self, before: Manifest | None, after: Manifest | None, world: World) -> Iterator[Finding]:
        nodes = sorted(node["name"] for node in dig(before, "status", "nodes", default=()))
        if nodes and after is None:
            message = f"its workload on {listed(nodes)} loses its IMEX channel: the driver does not wait for it"
            yield Finding("", message, severity=WARNING)

    def advise(self, obj: Manifest, world: World) -> Iterator[Finding]:
        template = _template_of(obj, world)
        if template and not _is_own(template, obj) and not is_terminating(template):
            cause = _taken(template)
            yield Finding(".".join(_TEMPLATE_NAME), f"{cause.object}: {cause.message}", cause.hint, WARNING)

    def judge(self, obj: Manifest, world: World, goal: Goal) -> Readiness:
        return _formed(obj, world, goal) if goal.options.get("wait_for") == "formed" else _usable(obj, world)

    def summary(self, obj: Manifest, world: World) -> Summary:
        return domain_summary(obj, world)


class ReportedClique(Clique):
    section = CLIQUES

    def summary(self, obj: Manifest, world: World) -> Summary:
        return clique_summary(obj)


class DomainRecipe(Recipe):
    options: ClassVar[ArgSpec] = {
        "num_nodes": {"type": "int"},
        "claim_template": {"type": "str"},
        "allocation_mode": {"type": "str", "choices": ["Single", "All"]},
        **GOAL_OPTIONS,
        **MIN_READY,
    }

    def kind(self, params: Params) -> Kind:
        return DOMAIN_KIND

    def edit(self, draft: Manifest, params: Params, served: Served) -> Iterator[Finding]:
        # Older releases require numNodes.
        for option, path, initial in (
            ("num_nodes", _NODES, 0),
            ("claim_template", _TEMPLATE_NAME, f"{params['name']}-channel"),
        ):
            given = params.get(option)
            put(draft, path, dig(draft, *path, default=initial) if given is None else given)
        mode = params.get("allocation_mode")
        if mode and served.has(*_MODE):
            put(draft, _MODE, mode)
        elif mode == "All":
            hint = "upgrade NVIDIA's DRA driver and its CRDs to 25.8 or later"
            yield Finding("allocation_mode", "this cluster's driver has only the mode Single", hint)


def describe(domain: Manifest, world: World) -> Result:
    """The domain's nodes and cliques. `cliques` is None for a user who may not list them across the cluster."""
    nodes = [{"name": item.node, "clique_id": item.clique, "ready": item.ready} for item in members_of(domain, world)]
    with suppress(Unreadable):
        cliques = sorted(cliques_of(domain["metadata"]["uid"], world), key=lambda clique: clique["metadata"]["name"])
        return {"nodes": nodes, "cliques": [_clique_row(clique, world) for clique in cliques]}
    return {"nodes": nodes, "cliques": None}


def _clique_row(clique: Manifest, world: World) -> Result:
    ref, readiness = Ref.of(clique), CLIQUE_KIND.judge(clique, world, Goal())
    details = {"clique_id": ref.name.partition(".")[2], "daemons": clique.get("daemons") or [], "resource": clique}
    return {**ref._asdict(), **details, "readiness": readiness.as_result()}


def _usable(domain: Manifest, world: World) -> Readiness:
    ref, name = Ref.of(domain), dig(domain, *_TEMPLATE_NAME)
    template = _template_of(domain, world)
    if template and _is_own(template, domain) and not is_terminating(template):
        return Readiness.proven(f"pods can claim its channel through the ResourceClaimTemplate {name}", 1, 1)
    causes = list(_domain_causes(domain))
    if template and not is_terminating(template):
        causes.append(_taken(template))
    elif not causes:
        message = f"the driver has not created the ResourceClaimTemplate {name}"
        hint = "check that the cluster serves resource.k8s.io, and read the log of the driver's controller"
        causes.append(Cause("TemplateMissing", str(ref), message, hint, patience=CONTROLLER_PATIENCE))
    return Readiness.not_ready("pods cannot claim its channel yet", 0, 1, causes)


def _formed(domain: Manifest, world: World, goal: Goal) -> Readiness:
    ref, members = Ref.of(domain), members_of(domain, world)
    expected = max(goal.needed(dig(domain, *_NODES, default=0)), 1)
    ready, desired = sum(member.ready for member in members), max(expected, len(members))
    message = f"{ready} of {counted(desired, 'node')} Ready"
    split = list(_split(ref, members)) if goal.options.get("single_clique") else []
    if ready == desired and not split:
        return Readiness.proven(message, ready, desired, hold=HOLD)
    causes = [*split, *daemon_causes(ref, domain["metadata"]["uid"], members, world)]
    if len(members) < expected:
        causes += [*_domain_causes(domain), too_few(ref, members, dig(domain, *_TEMPLATE_NAME))]
    return Readiness.not_ready(f"{message}, but not in one clique" if split else message, ready, desired, causes)


def _domain_causes(domain: Manifest) -> Iterator[Cause]:
    name, findings = str(Ref.of(domain)), list(DOMAIN_KIND.check(domain))
    for finding in findings:
        hint = "put it right with on_immutable: recreate"
        yield Cause("InvalidSpec", name, f"{finding.path}: {finding.message}", hint, permanent=True)
    if not (findings or domain.get("status") or DOMAIN_LABEL in domain["metadata"].get("finalizers", ())):
        message = "no controller has taken up this ComputeDomain"
        yield Cause("NoController", name, message, _DRIVER_HINT, patience=CONTROLLER_PATIENCE)


def _split(ref: Ref, members: Sequence[Member]) -> Iterator[Cause]:
    nodes: dict[str, list[str]] = {}
    for member in members:
        nodes.setdefault(member.clique, []).append(member.node)
    hint = "give the workload a pod affinity with the topology key nvidia.com/gpu.clique"
    if outside := nodes.pop("", None):
        yield Cause("NoFabric", str(ref), f"there is no NVLink fabric on {listed(outside)}", hint, patience=HOLD)
    if len(nodes) > 1:
        places = "; ".join(f"{listed(names)} in {clique}" for clique, names in nodes.items())
        yield Cause("SeveralCliques", str(ref), f"its nodes are in {len(nodes)} cliques: {places}", hint, patience=HOLD)


def _template_of(domain: Manifest, world: World) -> Manifest | None:
    name, served = dig(domain, *_TEMPLATE_NAME), world.served(*_TEMPLATE)
    return world.get(served.api, domain["metadata"].get("namespace"), name) if name and served else None


def _is_own(template: Manifest, domain: Manifest) -> bool:
    return bool(dig(template, "metadata", "labels", DOMAIN_LABEL, default="") == domain["metadata"].get("uid"))


def _taken(template: Manifest) -> Cause:
    message = "it does not belong to this domain, so pods that claim it do not join"
    hint = "remove it, or give the domain another claim_template"
    # One that an earlier domain of the same name left is removed within moments.
    return Cause("TemplateNameTaken", str(Ref.of(template)), message, hint, permanent=True, patience=HOLD)


DOMAIN_KIND = Domain(DOMAIN)
CLIQUE_KIND = ReportedClique(CLIQUE)
KINDS = (DOMAIN_KIND, CLIQUE_KIND)
