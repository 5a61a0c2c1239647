"""Hints for a field that only another generation of Substrate has."""

from __future__ import annotations

from collections.abc import Collection

from ..base import FieldHint

_OLD = "v1alpha1 up to August 2026"
#: For each field: the generations that have it, and the field that the others have in its place.
_POOL = {
    "spec.ateomImage": (_OLD, "workerImage"),
    "spec.workerImage": ("v1alpha1 from September 2026, and v1", "ateomImage"),
    "spec.sandboxClass": ("v1alpha1 from June to September 2026", "sandboxClasses"),
    "spec.sandboxClasses": ("v1alpha1 from October 2026, and v1", "sandboxClass"),
    "spec.sandboxConfigName": (_OLD, "sandboxClasses"),
    "spec.template": ("all from June 2026", ""),
    "spec.template.labels": ("v1alpha1 from late August 2026, and v1", ""),
    "spec.template.annotations": ("v1alpha1 from late August 2026, and v1", ""),
    "spec.template.serviceAccountName": ("v1alpha1 from October 2026, and v1", ""),
}
_CONFIG = {
    "spec.default": (_OLD, ""),
    "spec.pauseImage": ("v1alpha1 from August 2026", ""),
    "spec.assets": ("v1alpha1", "versions"),
    "spec.versions": ("v1", "assets"),
    "spec.defaultVersion": ("v1", ""),
}


def pool_field_hint(path: str, siblings: Collection[str]) -> FieldHint | None:
    convert = " (the filter convert_workerpool rewrites a pool)"
    return _hint(*_POOL[path], siblings, convert) if path in _POOL else None


def config_field_hint(path: str, siblings: Collection[str]) -> FieldHint | None:
    return _hint(*_CONFIG[path], siblings) if path in _CONFIG else None


def _hint(generations: str, counterpart: str, siblings: Collection[str], remark: str = "") -> FieldHint:
    fix = f"use {counterpart}" if counterpart in siblings else "remove it"
    hint = f"it belongs to another generation of Substrate ({generations}): {fix}{remark}"
    return FieldHint(f"{hint}, or give your release's CRDs as crds", f"spec.{counterpart}" if counterpart else None)
