"""How the pools and SandboxConfigs of one batch must fit each other."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from ...common.batch import Batch, BatchItem, Reference
from ...common.model import ERROR, WARNING, Finding, Goal, Manifest
from ...common.values import dig
from ...common.world import Unreadable, World
from ..core.apis import AUTOSCALER
from ..rules.fields import child, path_of
from . import configs, pool_spec
from .apis import SANDBOX_CONFIG

_CONFIG_FIELDS: tuple[tuple[str | int, ...], ...] = (
    ("spec", "sandboxConfigName"),
    ("spec", "sandboxClasses", 0, "configRef", "name"),
)


def pool_references(pool: Manifest) -> Iterator[Reference]:
    api = SANDBOX_CONFIG.at(str(pool["apiVersion"]).rpartition("/")[2])
    for field in _CONFIG_FIELDS:
        name = dig(pool, *field)
        if name and isinstance(name, str):
            yield Reference(path_of(field), api, name, "the WorkerPool cannot work without it", preinstalled=True)


def pool_conflicts(pool: BatchItem, batch: Batch) -> Iterator[Finding]:
    ours = pool_spec.sandbox_class(pool.manifest)
    for path, api, name, *_ in pool_references(pool.manifest):
        config, listed = batch.manifest(api, None, name), batch.item(api, None, name)
        if config and (theirs := configs.config_class(config)) != ours:
            sure = listed and _class_is_sure(pool) and _class_is_sure(listed)
            message = f'the pool\'s class is {ours}, and SandboxConfig "{name}" is for {theirs}'
            yield Finding(path, message, f"name a config for {ours}, or change the class", ERROR if sure else WARNING)


def check_min_ready(pool: Manifest, goal: Goal, world: World) -> Iterator[Finding]:
    """An autoscaler may raise the pool's replicas, up to its own maximum."""
    most, wanted = dig(pool, "spec", "replicas"), goal.min_ready
    if not (isinstance(most, int) and isinstance(wanted, int) and wanted > most):
        return
    message = f"is {wanted}, but the pool has only {most} in replicas"
    with suppress(Unreadable):
        for autoscaler in world.list(AUTOSCALER, dig(pool, "metadata", "namespace")):
            target, highest = (dig(autoscaler, "spec", key) for key in ("scaleTargetRef", "maxReplicas"))
            if (dig(target, "kind"), dig(target, "name")) == (pool["kind"], dig(pool, "metadata", "name")):
                if not isinstance(highest, int) or wanted <= highest:
                    return
                message = f"is {wanted}, but the pool's autoscaler stops at {highest}"
    yield Finding("min_ready", f"{message}, so it could never be ready", 'lower it, or give a share such as "80%"')


def config_conflicts(config: BatchItem, batch: Batch) -> Iterator[Finding]:
    sandbox_class = configs.config_class(config.manifest)
    if configs.is_default(config.manifest) and (first := batch.rival(config, "default config", sandbox_class)):
        by_field = dig(config.manifest, "spec", "default") is True
        path = "spec.default" if by_field else child("metadata.annotations", configs.DEFAULT_ANNOTATION)
        effect = "no actor can start" if by_field else "whichever is created last wins"
        message = f"{first.ref} {first.place} is the default for {sandbox_class} too, so {effect}"
        sure = by_field and _class_is_sure(config) and _class_is_sure(first)
        yield Finding(path, message, "make only one of them the default", ERROR if sure else WARNING)


def _class_is_sure(item: BatchItem) -> bool:
    """Options that give no class mean gvisor only for a new object."""
    stated = dig(item.manifest, "spec", "sandboxClass") is not None
    return stated or not item.partial or pool_spec.sandbox_class(item.manifest) != pool_spec.GVISOR
