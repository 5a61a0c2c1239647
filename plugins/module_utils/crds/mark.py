"""Tell a bundled CRD from someone else's.

Labels and annotations outlive a later `kubectl apply` or Helm upgrade of upstream's CRD, so neither proves whose schema
is installed. The annotation therefore holds a digest of the schemas it was written with, and a CRD is ours only while
the two agree.

This is a stored format: clusters keep these keys and digests, so every later release must compute the same value.
"""

from __future__ import annotations

import hashlib
import json
from typing import Any

DIGEST_ANNOTATION = "warmpool.k8s/bundled-schema"


def schema_digest(crd: dict[str, Any]) -> str:
    """SHA-256 of the compact, key-sorted JSON of {version name: schema}. The API server stores that part unaltered."""
    schemas = {version["name"]: version.get("schema") for version in crd["spec"]["versions"]}
    return "sha256:" + hashlib.sha256(json.dumps(schemas, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def is_bundled(crd: dict[str, Any]) -> bool:
    annotations = crd["metadata"].get("annotations") or {}
    return annotations.get(DIGEST_ANNOTATION) == schema_digest(crd)
