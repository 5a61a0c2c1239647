"""What a release's change does to the cluster."""

from __future__ import annotations

from typing import NamedTuple

from ..common.model import Manifest, Ref
from ..common.values import dig
from ..kinds.core.apis import CRD, DAEMON_SET
from .planning import ReleasePlan
from .release import HelmRelease


class Effects(NamedTuple):
    """The objects that Helm will write. Those of `updated` are as they will be."""

    created: list[Manifest]
    updated: list[Manifest]
    deleted: list[Manifest]
    #: The DaemonSets among `updated` whose pods are replaced.
    restarted: list[Manifest]


def effects_of(plan: ReleasePlan) -> Effects:
    old, new = _by_identity(plan.before), _by_identity(plan.after)
    updated = {key: obj for key, obj in new.items() if old.get(key, obj) != obj}
    return Effects(
        [obj for key, obj in new.items() if key not in old],
        list(updated.values()),
        [obj for key, obj in old.items() if key not in new and not _is_kept(obj)],
        [
            obj
            for key, obj in updated.items()
            if obj["kind"] == DAEMON_SET.kind and dig(old[key], "spec", "template") != dig(obj, "spec", "template")
        ],
    )


def _by_identity(release: HelmRelease | None) -> dict[tuple[str, Ref], Manifest]:
    return {(obj["apiVersion"].rpartition("/")[0], Ref.of(obj)): obj for obj in (release.objects() if release else ())}


def _is_kept(obj: Manifest) -> bool:
    return bool(dig(obj, "metadata", "annotations", "helm.sh/resource-policy") == "keep")


def templated_crds(effects: Effects) -> list[Manifest]:
    """Those that Helm overwrites, whatever is stored in them."""
    return [obj for obj in effects.updated if obj["kind"] == CRD.kind]


def needed_namespaces(plan: ReleasePlan) -> list[str]:
    """Fluid's install fails without its namespace, which Helm creates only if it is the release's own."""
    return sorted({plan.namespace, home_of(plan)}) if plan.after else []


def home_of(plan: ReleasePlan) -> str:
    """The namespace of the chart's objects."""
    return str(plan.values.get(plan.request.rules.namespace_value) or plan.namespace)
