"""The kind DataLoad, which fills a Dataset's cache, and the options of `data_load`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import ClassVar

from ...common.batch import Reference
from ...common.model import ArgSpec, Cause, Finding, Goal, Manifest, Params, Readiness, Ref, Result
from ...common.schema import Served
from ...common.values import differences, dig, put, take
from ...common.world import Unreadable, World
from ..base import ControllerPods, Kind, Summary
from . import load_checks, load_readiness, rewriting, summary
from .cache_figures import cache_figures
from .controllers import DATASET_CONTROLLER
from .engines import DATA_LOAD, DATASET
from .kinds import FluidKind
from .recipes import FluidRecipe

GOAL_OPTIONS: ArgSpec = {"min_cached": {"type": "raw"}}


class DataLoad(FluidKind):
    rank = 55
    judged = True
    goal_options = GOAL_OPTIONS
    section = summary.DATA_LOADS

    def check(self, manifest: Manifest) -> Iterable[Finding]:
        return load_checks.check_load(manifest)

    def references(self, manifest: Manifest) -> Iterator[Reference]:
        name = dig(manifest, "spec", "dataset", "name")
        if name and isinstance(name, str):
            yield Reference("spec.dataset.name", DATASET, name, "nothing is loaded without it")

    def check_goal(self, manifest: Manifest, goal: Goal, world: World) -> Iterable[Finding]:
        return load_readiness.check_goal(manifest, goal, world)

    def ignored_options(self, goal: Goal) -> dict[str, str]:
        return load_readiness.ignored_options(goal)

    def comparable(self, manifest: Manifest) -> Manifest:
        plain = rewriting.comparable(manifest)
        targets = [{"replicas": 1, **target} for target in plain["spec"].get("target") or [{"path": "/"}]]
        return {**plain, "spec": {"policy": "Once", **plain["spec"], "target": targets}}

    def frozen(self, before: Manifest, after: Manifest, world: World) -> Iterator[Finding]:
        hint = "set on_immutable: recreate to load again with the edit"
        for path in differences(before["spec"], after["spec"], ("spec",)):
            yield Finding(".".join(path), "Fluid reads a DataLoad's spec only once", hint)

    def guard(self, before: Manifest | None, after: Manifest | None, world: World) -> Iterator[Finding]:
        if after and before is None:
            with suppress(Unreadable):
                yield from load_checks.check_against_cluster(after, world)

    def judge(self, obj: Manifest, world: World, goal: Goal) -> Readiness:
        return load_readiness.judge_load(obj, world, goal)

    def owned(self, obj: Manifest, world: World) -> Iterable[Manifest]:
        return load_readiness.loader_pods(Ref.of(obj), world)

    def controller(self, obj: Manifest) -> ControllerPods:
        return DATASET_CONTROLLER

    def summary(self, obj: Manifest, world: World) -> Summary:
        return summary.load_summary(obj)

    def remains(self, ref: Ref, obj: Manifest | None, world: World) -> Iterator[Cause]:
        for pod in load_readiness.loader_pods(ref, world) if obj is None else ():
            hint = "if it stays, check its node"
            yield Cause("Terminating", str(Ref.of(pod)), "this loader is shutting down", hint, patience=45)


class DataLoadRecipe(FluidRecipe):
    options: ClassVar[ArgSpec] = {
        "dataset": {"type": "str"},
        "paths": {"type": "list", "elements": "str"},
        "load_metadata": {"type": "bool"},
        **GOAL_OPTIONS,
    }

    def kind(self, params: Params) -> Kind:
        return KIND

    def edit(self, draft: Manifest, params: Params, served: Served) -> tuple[Finding, ...]:
        spec = draft["spec"] = rewriting.with_wire_types(draft.get("spec") or {})
        name = params.get("dataset")
        put(spec, ("dataset", "name"), dig(spec, "dataset", "name", default=params["name"]) if name is None else name)
        spec["dataset"].setdefault("namespace", draft["metadata"].get("namespace"))
        if params.get("paths") is not None:
            put(spec, ("target",), [{"path": path} for path in params["paths"]] or None)
        if params.get("load_metadata") is not None:
            put(spec, ("loadMetadata",), params["load_metadata"] or None)
        return ()

    def options_of(self, obj: Manifest, world: World) -> Result:
        spec = obj["spec"]
        if dig(spec, "dataset", "namespace") == obj["metadata"]["namespace"]:
            take(spec, "dataset", "namespace")
        options = {"dataset": take(spec, "dataset", "name"), "load_metadata": take(spec, "loadMetadata") or None}
        if all(target.get("replicas", 1) == 1 for target in spec.get("target", ())):
            options["paths"] = [target["path"] for target in take(spec, "target") or ()] or None
        return options


def outcome(load: Manifest, world: World) -> Result:
    """Whether the load has ended well, and apart from that, how much of its Dataset is cached."""
    cached = None
    with suppress(Unreadable):
        cached = cache_figures(load_checks.dataset_of(load, world) if load else None).cached
    return {"loaded": load_readiness.is_loaded(load), "cached": cached}


KIND = DataLoad(DATA_LOAD)
RECIPE = DataLoadRecipe()
