"""Which SandboxConfig a pool gets."""

from __future__ import annotations

from ...common.model import Manifest
from ...common.text import listed
from ...common.values import dig, is_terminating
from ...common.world import World
from . import pool_spec as spec
from .apis import SANDBOX_CONFIG

DEFAULT_ANNOTATION = "sandboxconfig.ate.dev/is-class-default"


def config_class(config: Manifest) -> str:
    return str(dig(config, "spec", "sandboxClass", default=spec.GVISOR))


def is_default(config: Manifest) -> bool:
    return (
        dig(config, "spec", "default") is True or dig(config, "metadata", "annotations", DEFAULT_ANNOTATION) == "true"
    )


def configs_beside(obj: Manifest, world: World) -> list[Manifest]:
    return [*world.list(SANDBOX_CONFIG.at(obj["apiVersion"].rpartition("/")[2]))]


def config_problem(pool: Manifest, world: World) -> str | None:
    """Why the pool has no usable config, if it has none."""
    name, wanted = spec.config_name(pool), spec.sandbox_class(pool)
    configs = {config["metadata"]["name"]: config for config in configs_beside(pool, world)}
    if name:
        if name not in configs:
            return f'SandboxConfig "{name}" does not exist'
        if is_terminating(configs[name]):
            return f'SandboxConfig "{name}" is being deleted'
        found = config_class(configs[name])
        return None if found == wanted else f'SandboxConfig "{name}" is for {found}, and the pool runs {wanted}'
    fitting = {name: config for name, config in configs.items() if config_class(config) == wanted}
    if not (spec.has_ateom_image(pool) or spec.lists_classes(pool)):  # Here each ActorTemplate chooses.
        return None if fitting else f"there is no SandboxConfig for {wanted}"
    defaults = [name for name, config in fitting.items() if is_default(config) and not is_terminating(config)]
    if len(defaults) > 1 and spec.has_ateom_image(pool):
        return f"SandboxConfigs {listed(defaults)} are all the default for {wanted}"
    return None if defaults else f"no SandboxConfig is the default for {wanted}"
