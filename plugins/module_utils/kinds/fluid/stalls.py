"""Why a Runtime is not ready. Its status never says: the cause is in other objects, or in an Event."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from ...common.model import ERROR, Cause, Manifest, Ref
from ...common.values import condition, dig, is_terminating
from ...common.world import Unreadable, World
from ..core.apis import PERSISTENT_VOLUME_CLAIM, POD
from ..core.pods import pod_causes
from .checks import check_runtime
from .components import Component, warnings
from .engines import WORKER, Engine, is_fluids

#: Seconds in which related objects arrive when they are written together, and in which two watches agree.
ARRIVAL_PATIENCE = 5
#: Fluid tries again 20 s after an error, and one error is common.
RETRY_PATIENCE = 25
#: Fluid starts an engine's controller only when its first Runtime appears.
CONTROLLER_PATIENCE = 30
LONGEST_MESSAGE = 600

#: Errors about things that are looked up here anyway, and that linger as Events once they are put right.
_SUPERSEDED = re.compile(r'No dataset can be bound|(ThinRuntimeProfile|CacheRuntimeClass)\S* ".*" not found')
_PREAMBLE = re.compile(r"^(Failed to \w+ (the )?ddc( engine)? due to( error)?|Process Runtime error) ")
_CONTROLLER_HINT = "install Fluid, or check its controllers: kubectl get pods --namespace fluid-system"


def no_controller(obj: Manifest) -> Cause:
    message = f"no controller has taken up this {obj['kind']}"
    return Cause("NoController", str(Ref.of(obj)), message, _CONTROLLER_HINT, patience=CONTROLLER_PATIENCE)


def spec_causes(runtime: Manifest, engine: Engine, world: World) -> Iterator[Cause]:
    """What keeps Fluid from setting up a Runtime with this spec."""
    for finding in check_runtime(runtime, engine):
        if finding.severity == ERROR:
            message = f"{finding.path}: {finding.message}"
            yield Cause("InvalidSpec", str(Ref.of(runtime)), message, finding.hint, permanent=True)
    yield from template_causes(runtime, engine, world)


def template_causes(runtime: Manifest, engine: Engine, world: World) -> Iterator[Cause]:
    """A ThinRuntime's profile, or a CacheRuntime's class, that does not exist."""
    if not (engine.template and (name := dig(runtime, "spec", engine.template.field))):
        return
    api, field, _, reason = engine.template
    try:
        absent = not world.get(api, None, name)
    except Unreadable:
        said = " ".join(event.get("message", "") for event in warnings(runtime, world))
        absent = not runtime.get("status") and f'{api.kind}.{api.group} "{name}" not found' in said
    if absent:
        message, hint = f'there is no {api.kind} "{name}"', f"create it, or name another in spec.{field}"
        yield Cause(reason, str(Ref.of(runtime)), message, hint, patience=ARRIVAL_PATIENCE)


def setup_causes(runtime: Manifest, dataset: Manifest, parts: Sequence[Component], world: World) -> Iterator[Cause]:
    """Fluid's last error, unless it has made progress since: it takes back neither Events nor the condition."""
    made = [runtime, *(part.workload for part in parts if part.workload)]
    since = max(obj["metadata"].get("creationTimestamp", "") for obj in made)
    if error := _last_error(runtime, since, world, condition(dataset, "NotReady")):
        hint = "fix what it names; Fluid tries again every 20 s, but reads a corrected spec only in a new Runtime"
        yield Cause("SetupFailed", str(Ref.of(runtime)), error, hint, patience=RETRY_PATIENCE)
    elif not runtime.get("status") and not has_finalizer(runtime):
        yield no_controller(runtime)


def has_finalizer(obj: Manifest) -> bool:
    return any(name.endswith("-controller-finalizer") for name in obj["metadata"].get("finalizers", ()))


def component_causes(part: Component, runtime: Manifest, dataset: Manifest, world: World) -> Iterator[Cause]:
    bound = dig(dataset, "status", "phase") == "Bound"
    if bound and part.missing:
        message = "it is gone, and Fluid does not create it again"
        hint = "delete the Runtime and create it again"
        yield Cause("WorkloadMissing", str(part.ref), message, hint, permanent=True, patience=ARRIVAL_PATIENCE)
    if bound and part.behind:
        message = f"Fluid has not passed the {part.role}s' {part.behind} on{_last_words(runtime, dataset, world)}"
        yield Cause("NotReconciled", str(part.ref), message, _CONTROLLER_HINT, patience=CONTROLLER_PATIENCE)
    if part.workload:
        yield from _pod_causes(part, part.workload, dataset, world)


def claim_causes(claim: Manifest | None, runtime: Manifest, dataset: Manifest, world: World) -> Iterator[Cause]:
    name = str(Ref.of(dataset)._replace(kind=PERSISTENT_VOLUME_CLAIM.kind))
    if claim is None:
        message = f"the Dataset is Bound, and Fluid has not created its claim{_last_words(runtime, dataset, world)}"
        hint = "check the namespace's quotas, and the log of the Runtime's controller"
        yield Cause("ClaimMissing", name, message, hint, patience=RETRY_PATIENCE)
    elif is_terminating(claim):
        hint = "remove the pods that mount it; if no new claim follows, delete the Runtime and create it again"
        yield Cause("ClaimTerminating", name, "it is being deleted, so no new pod can mount it", hint)
    elif dig(claim, "status", "phase") == "Lost":
        hint = "delete the Runtime and create it again"
        yield Cause("ClaimLost", name, "its PersistentVolume is gone", hint, permanent=True)


def foreign_claim(claim: Manifest | None) -> Iterator[Cause]:
    if claim and not is_fluids(claim) and not is_terminating(claim):
        message = "this claim is not Fluid's, so pods that mount it do not get the Dataset"
        hint = "give the Dataset and its Runtime another name, or remove that claim"
        yield Cause("ForeignClaim", str(Ref.of(claim)), message, hint, permanent=True)


def _pod_causes(part: Component, workload: Manifest, dataset: Manifest, world: World) -> Iterator[Cause]:
    if part.total < dig(workload, "spec", "replicas", default=0):
        refusals = [event for event in warnings(workload, world) if event.get("reason") == "FailedCreate"]
        for event in refusals[-1:]:
            message = event.get("message", "").rpartition(" failed error: ")[2]
            hint = "check the namespace's quotas, and that it admits privileged pods"
            yield Cause("FailedCreate", str(part.ref), message, hint, patience=ARRIVAL_PATIENCE)
    if labels := dig(workload, "spec", "selector", "matchLabels"):
        with suppress(Unreadable):
            for cause in pod_causes(world.list(POD, part.ref.namespace, labels), world):
                crowded = part.role == WORKER and cause.reason == "Unschedulable" and "anti-affinity" in cause.message
                yield _exclusive(cause, dataset) if crowded else cause


def _exclusive(cause: Cause, dataset: Manifest) -> Cause:
    if dig(dataset, "spec", "placement") == "Shared":
        why = "the nodes are held by workers of Datasets whose placement is Exclusive"
    else:
        why = "the Dataset's placement is Exclusive, so each worker needs a node with no other Fluid worker"
    hint = "add nodes, lower replicas, or set placement: Shared on all Datasets that are to share nodes"
    return replace(cause, reason="ExclusivePlacement", message=f"{why} ({cause.message})", hint=hint)


def _last_words(runtime: Manifest, dataset: Manifest, world: World) -> str:
    error = _last_error(runtime, _time(condition(dataset, "Ready")), world, {})
    return f" (its last error: {error})" if error else ""


def _last_error(runtime: Manifest, since: str, world: World, failure: Manifest) -> str:
    reports = [*([failure] if failure.get("status") == "True" else []), *warnings(runtime, world)]
    current = [item for item in reports if (_time(item) or since) >= since and item.get("message")]
    messages = [item["message"] for item in sorted(current, key=_time) if not _SUPERSEDED.search(item["message"])]
    if not messages:
        return ""
    message = _PREAMBLE.sub("", messages[-1])
    # Helm's own error follows its warnings.
    _, helm, error = message.rpartition("Error: INSTALLATION FAILED: ")
    return f"Helm could not install the engine: {error.strip()}" if helm else message.strip()


def _time(report: Manifest) -> str:
    return str(report.get("lastTimestamp") or report.get("lastUpdateTime") or report.get("lastTransitionTime") or "")
