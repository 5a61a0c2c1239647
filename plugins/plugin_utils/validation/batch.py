"""The checks that `apply` needs on the controller, because a server sees one object at a time.

Every playbook with an `apply` task imports this, so jsonschema is imported only once it is needed.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache, partial

from ...module_utils.common.model import ERROR, WARNING, Finding, Params
from ...module_utils.common.schema import Served
from ...module_utils.common.values import dig
from ...module_utils.kinds.base import Kind
from ...module_utils.kinds.core.apis import CRD
from ...module_utils.kinds.registry import known_kind
from ...module_utils.kinds.rules.masked import check_unmasked
from ...module_utils.kinds.rules.metadata import check_metadata
from ...module_utils.reconcile.conflicts import find_conflicts
from ...module_utils.reconcile.intents import is_crd, previews
from .. import bundled
from ..loading.document import Document
from ..loading.placing import mask_secrets

NO_JSONSCHEMA = "the controller lacks the Python package jsonschema, version 4.18 or later"
INSTALL_IT = "install the collection's requirements.txt with the pip of Ansible's own Python"


def crds_among(documents: Iterable[Document]) -> list[Document]:
    return [document for document in documents if is_crd(document.manifest)]


def check_object(document: Document, is_object: bool = False) -> list[Finding]:
    """A document of an unknown kind need not be an object at all: a Kustomization has no name."""
    kind = known_kind(document.group, document.manifest["kind"])
    if kind:
        return kind.check_all(document.manifest)
    return [*(check_metadata(document.manifest) if is_object else ()), *check_unmasked(document.manifest)]


def check_batch(documents: Sequence[Document], params: Params) -> list[Finding]:
    """Objects that conflict with each other, or with a CRD that comes with them. Warnings say what is unchecked."""
    findings = [*_against_own_crds(documents), *_conflicts([*documents, *_listed(params)], params.get("namespace"))]
    if any(finding.severity == ERROR for finding in findings):
        # The module will not run, so its findings would come only on the next try.
        for document in documents:
            errors = [document.locate(finding) for finding in check_object(document) if finding.severity == ERROR]
            findings += mask_secrets(document, errors)
    return sorted(dict.fromkeys(findings), key=lambda finding: finding.index or 0)


def _against_own_crds(documents: Sequence[Document]) -> list[Finding]:
    kinds = [
        (dig(crd.manifest, "spec", "group"), dig(crd.manifest, "spec", "names", "kind"))
        for crd in crds_among(documents)
    ]
    objects = [document for document in documents if (document.group, document.manifest["kind"]) in kinds]
    if not objects:
        return []
    try:
        from .engine import check_declared
    except ImportError:
        message = f"objects whose {CRD.kind} is in the batch are unchecked: {NO_JSONSCHEMA}"
        return [Finding("", message, INSTALL_IT, WARNING, object="The batch")]
    return check_declared(objects, documents)


def _conflicts(documents: Sequence[Document], namespace: str | None) -> list[Finding]:
    items = {
        item: document
        for document in documents
        if (kind := known_kind(document.group, document.manifest["kind"]))
        and (item := document.as_item(kind.api.namespaced, namespace or ""))
    }
    return [items[item].locate(finding) for item, finding in find_conflicts([*items]) if finding.severity == ERROR]


def _listed(params: Params) -> list[Document]:
    """The entries of the option lists that can conflict with others."""
    suspects = {
        "sandbox_configs": params.get("sandbox_configs"),
        "runtimes": params.get("runtimes"),
        "compute_domains": params.get("compute_domains"),
        "pools": params.get("pools") if any(pool.get("sandbox_config") for pool in params.get("pools") or ()) else (),
    }
    drafts = previews(suspects, params.get("namespace") or "", _bundled)
    return [Document(manifest, origin, partial=True) for origin, manifest, _ in drafts if manifest]


@cache
def _bundled(kind: Kind) -> list[Served]:
    apis = [kind.api.at(version) for version in reversed(kind.versions)]
    crds = [(api, bundled.crd_for(api.api_version, api.kind)) for api in apis]
    return [
        Served(api, partial(dig, crd, "spec", "versions", 0, "schema", "openAPIV3Schema")) for api, crd in crds if crd
    ]
