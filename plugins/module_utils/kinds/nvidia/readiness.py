"""The verdict on a ComputeDomain. Its own status says Ready with no nodes and flickers, so it is not used."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

from ...common.model import Cause, Finding, Goal, Manifest, Readiness, Ref
from ...common.text import counted, listed
from ...common.values import dig
from ...common.world import Unreadable, World
from .members import DOMAIN, DOMAIN_LABEL, SYNC_SECONDS, DomainNode, daemon_causes, members_of, missing_members
from .templates import TEMPLATE_NAME, template_of, template_problem

NUM_NODES = ("spec", "numNodes")
#: Seconds that the controller needs at most to take up a domain.
CONTROLLER_PATIENCE = 10

_DRIVER_HINT = "install NVIDIA's DRA driver with compute domains, or check it with the playbook warmpool.k8s.preflight"


def ignored_options(goal: Goal) -> dict[str, str]:
    """Nodes join only once the workload runs, so the options that count them need wait_for: formed."""
    if goal.options.get("wait_for") == "formed":
        return {}
    why = "needs wait_for: formed, in a task that runs after the workload has started"
    return dict.fromkeys(["min_ready", "single_clique"] if goal.options.get("single_clique") else ["min_ready"], why)


def judge(domain: Manifest, faults: Sequence[Finding], world: World, goal: Goal) -> Readiness:
    """`faults` are what is wrong with the domain's spec."""
    if goal.options.get("wait_for") == "formed":
        return _formed(domain, faults, world, goal)
    return _usable(domain, faults, world)


def outdated_crd(domain: Manifest, world: World) -> Iterator[Cause]:
    """For a domain whose finalizer the controller has not added, or not removed."""
    if dig(domain, *NUM_NODES, default=0):
        return
    served = world.served(DOMAIN.group, DOMAIN.kind, (DOMAIN.version,))
    if served and "numNodes" in dig(served.at("spec"), "required", default=()):
        message = (
            "the controller has not acted on it, and the cluster's CRD is that of driver 25.12 or older, which "
            "requires numNodes: a controller of 0.4 or later leaves out a 0, so the server refuses its writes"
        )
        hint = (
            "Helm does not upgrade CRDs, so apply the newer ones, as warmpool.k8s.crd does with components: [nvidia]; "
            "if the driver is older than 0.4, check that its controller runs"
        )
        yield Cause("OutdatedCRD", str(Ref.of(domain)), message, hint, patience=CONTROLLER_PATIENCE)


def _usable(domain: Manifest, faults: Sequence[Finding], world: World) -> Readiness:
    ref, name = Ref.of(domain), dig(domain, *TEMPLATE_NAME)
    template = template_of(domain, world)
    problem = template_problem(template, domain, world) if template else None
    if template and not problem:
        return Readiness.proven(f"pods can claim its channel through the ResourceClaimTemplate {name}", 1, 1)
    causes = [*_domain_causes(domain, faults, world), *filter(None, [problem])]
    if not causes:
        message = f"the driver has not created the ResourceClaimTemplate {name}"
        hint = "check that the cluster serves resource.k8s.io, and read the log of the driver's controller"
        causes.append(Cause("TemplateMissing", str(ref), message, hint, patience=CONTROLLER_PATIENCE))
    return Readiness.not_ready("pods cannot claim its channel yet", 0, 1, causes)


def _formed(domain: Manifest, faults: Sequence[Finding], world: World, goal: Goal) -> Readiness:
    ref, members = Ref.of(domain), members_of(domain, world)
    expected = max(goal.needed(dig(domain, *NUM_NODES, default=0)), 1)
    ready, desired = sum(member.ready for member in members), max(expected, len(members))
    message = f"{ready} of {counted(desired, 'node')} Ready"
    split = list(_clique_causes(ref, members)) if goal.options.get("single_clique") else []
    if ready == desired and not split:
        return Readiness.proven(message, ready, desired, hold=SYNC_SECONDS)
    causes = [*split, *daemon_causes(ref, domain["metadata"]["uid"], members, world)]
    if len(members) < expected:
        obstacles = [*_domain_causes(domain, faults, world), *_template_causes(domain, world)]
        causes += obstacles or missing_members(domain, members, expected, dig(domain, *TEMPLATE_NAME), world)
    return Readiness.not_ready(f"{message}, but not in one clique" if split else message, ready, desired, causes)


def _template_causes(domain: Manifest, world: World) -> Iterator[Cause]:
    with suppress(Unreadable):
        if (template := template_of(domain, world)) and (problem := template_problem(template, domain, world)):
            yield problem


def _domain_causes(domain: Manifest, faults: Sequence[Finding], world: World) -> list[Cause]:
    name = str(Ref.of(domain))
    if faults:
        hint = "put it right with on_immutable: recreate"
        return [Cause("InvalidSpec", name, f"{fault.path}: {fault.message}", hint, permanent=True) for fault in faults]
    if domain.get("status") or DOMAIN_LABEL in domain["metadata"].get("finalizers", ()):
        return []
    message = "no controller has taken up this ComputeDomain"
    no_controller = Cause("NoController", name, message, _DRIVER_HINT, patience=CONTROLLER_PATIENCE)
    return list(outdated_crd(domain, world)) or [no_controller]


def _clique_causes(ref: Ref, members: Sequence[DomainNode]) -> Iterator[Cause]:
    """Why the nodes are not all in one clique."""
    nodes: dict[str, list[str]] = {}
    for member in members:
        nodes.setdefault(member.clique, []).append(member.node)
    hint = "give the workload a pod affinity with the topology key nvidia.com/gpu.clique"
    if outside := nodes.pop("", None):
        message = f"there is no NVLink fabric on {listed(outside)}"
        yield Cause("NoFabric", str(ref), message, hint, patience=SYNC_SECONDS)
    if len(nodes) > 1:
        places = "; ".join(f"{listed(names)} in {clique}" for clique, names in nodes.items())
        message = f"its nodes are in {len(nodes)} cliques: {places}"
        yield Cause("SeveralCliques", str(ref), message, hint, patience=SYNC_SECONDS)
