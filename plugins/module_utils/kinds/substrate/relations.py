"""What a pool refers to, and how the pools and SandboxConfigs of one batch must fit each other."""

from __future__ import annotations

from collections.abc import Iterator

from ...common.batch import Batch, BatchItem, Reference
from ...common.model import ERROR, WARNING, Finding, Manifest
from ...common.values import dig
from ..core.apis import PRIORITY_CLASS, SERVICE_ACCOUNT
from ..rules.fields import child, path_of
from . import configs, pool_spec
from .apis import SANDBOX_CONFIG

_CONFIG_FIELDS: tuple[tuple[str | int, ...], ...] = (
    ("spec", "sandboxConfigName"),
    ("spec", "sandboxClasses", 0, "configRef", "name"),
)
#: Kubernetes creates the one, and Substrate's controller the other.
_AUTOMATIC_ACCOUNTS = ("default", "ateworker")


def pool_references(pool: Manifest) -> Iterator[Reference]:
    yield from _config_references(pool)
    for field, api in (("priorityClassName", PRIORITY_CLASS), ("serviceAccountName", SERVICE_ACCOUNT)):
        name = dig(pool, "spec", "template", field)
        if name and isinstance(name, str) and not (api is SERVICE_ACCOUNT and name in _AUTOMATIC_ACCOUNTS):
            yield Reference(f"spec.template.{field}", api, name, "no worker can be created without it", external=True)


def _config_references(pool: Manifest) -> Iterator[Reference]:
    api = SANDBOX_CONFIG.at(str(pool["apiVersion"]).rpartition("/")[2])
    for field in _CONFIG_FIELDS:
        name = dig(pool, *field)
        if name and isinstance(name, str):
            yield Reference(path_of(field), api, name, "the WorkerPool cannot work without it", preinstalled=True)


def pool_conflicts(pool: BatchItem, batch: Batch) -> Iterator[Finding]:
    ours = pool_spec.sandbox_class(pool.manifest)
    for path, api, name, *_ in _config_references(pool.manifest):
        config, listed = batch.manifest(api, None, name), batch.item(api, None, name)
        if config and (theirs := configs.config_class(config)) != ours:
            sure = listed and _class_is_sure(pool) and _class_is_sure(listed)
            message = f'the pool\'s class is {ours}, and SandboxConfig "{name}" is for {theirs}'
            yield Finding(path, message, f"name a config for {ours}, or change the class", ERROR if sure else WARNING)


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
