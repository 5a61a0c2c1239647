"""The bundled CRDs: the one source for installing them and for validating manifests offline."""

from __future__ import annotations

import json

from ..module_utils.crds.mark import DIGEST_ANNOTATION, schema_digest
from .definitions import fluid, fluid_cache, fluid_operations, nvidia, substrate
from .definitions.schema import Schema

COMPONENTS = ("substrate", "fluid", "nvidia")
SUBSTRATE_SETS = ("baseline", "v1")

_SUBSTRATE = {"baseline": substrate.BASELINE, "v1": substrate.V1}
_OTHERS = {"fluid": fluid.CRDS + fluid_cache.CRDS + fluid_operations.CRDS, "nvidia": nvidia.CRDS}
_BY_TYPE = {
    (f"{crd['spec']['group']}/{crd['spec']['versions'][0]['name']}", crd["spec"]["names"]["kind"]): crd
    for group in (*_SUBSTRATE.values(), *_OTHERS.values())
    for crd in group
}


def crds(component: str, substrate_set: str = "baseline") -> list[Schema]:
    """A component's CRDs, ready to send to an API server."""
    return [_finished(crd) for crd in (_SUBSTRATE[substrate_set] if component == "substrate" else _OTHERS[component])]


def all_crds() -> list[Schema]:
    """Every bundled CRD. Substrate's names come twice, once for each set."""
    return [_finished(crd) for crd in _BY_TYPE.values()]


def crd_for(api_version: str, kind: str) -> Schema | None:
    crd = _BY_TYPE.get((api_version, kind))
    return _finished(crd) if crd else None


def _finished(crd: Schema) -> Schema:
    """A marked copy. Definitions share their fragments; the trip through JSON gives the caller a tree free to edit."""
    copy: Schema = json.loads(json.dumps(crd))
    copy["metadata"]["annotations"] = {DIGEST_ANNOTATION: schema_digest(copy)}
    return copy
