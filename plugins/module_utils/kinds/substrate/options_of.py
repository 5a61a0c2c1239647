"""The options that describe a stored pool or SandboxConfig, in every generation. See Recipe.options_of."""

from __future__ import annotations

from ...common.model import Manifest, Result
from ...common.values import dig, put, take
from ...common.world import World
from ..rules.resources import GPU
from .configs import DEFAULT_ANNOTATION
from .pool_spec import GVISOR
from .workers import autoscaler_of


def pool_options(pool: Manifest, template_fields: dict[str, str], world: World) -> Result:
    """`template_fields` has the field of spec.template behind each option."""
    spec = pool["spec"]
    options: Result = {
        "initial_replicas" if autoscaler_of(pool, world) else "replicas": take(spec, "replicas"),
        "image": take(spec, "workerImage") or take(spec, "ateomImage"),
    }
    name, config = take(spec, "sandboxClass"), take(spec, "sandboxConfigName")
    classes = spec.get("sandboxClasses", ())
    if len(classes) == 1 and classes[0].keys() <= {"name", "configRef"}:
        (entry,) = take(spec, "sandboxClasses")
        name, config = entry.get("name"), dig(entry, "configRef", "name")
    options.update(sandbox_class=None if name == GVISOR else name, sandbox_config=config or None)
    resources = dig(spec, "template", "resources")
    if str(dig(resources, "limits", GPU)).isdecimal() and dig(resources, "requests", GPU) is None:
        options["gpus"] = int(take(resources, "limits", GPU))
    return {**options, **{option: take(spec, "template", field) or None for option, field in template_fields.items()}}


def config_options(config: Manifest, default_pause_image: str) -> Result:
    spec = config["spec"]
    name, pause_image = take(spec, "sandboxClass"), take(spec, "pauseImage")
    options: Result = {
        "sandbox_class": None if name == GVISOR else name,
        "default": take(spec, "default") or None,
        "pause_image": None if pause_image == default_pause_image else pause_image,
        "assets": take(spec, "assets") or None,
    }
    if "versions" not in spec:
        return options
    if dig(config, "metadata", "annotations", DEFAULT_ANNOTATION) == "true":
        options["default"] = bool(take(config, "metadata", "annotations", DEFAULT_ANNOTATION))
    for version in spec["versions"]:
        if version.get("state") == "Enabled":
            put(version, ("state",), None)
    return {**options, "default_version": take(spec, "defaultVersion"), "versions": take(spec, "versions")}
