"""Put CRDs on the server as they are, with none of the collection's guards."""

import json
from pathlib import Path

import yaml

from .api import eventually
from .errors import ApiError

CRD = ("apiextensions.k8s.io/v1", "CustomResourceDefinition")
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def read(*sources):
    """The CRDs in files, folders and manifests; other documents are passed over."""
    found = []
    for source in sources:
        if isinstance(source, dict):
            found.append(source)
        elif Path(source).is_dir():
            found += read(
                *(path for path in sorted(Path(source).iterdir()) if path.suffix in (".json", ".yaml", ".yml"))
            )
        elif Path(source).suffix == ".json":
            found.append(json.loads(Path(source).read_text()))
        else:
            found += yaml.load_all(Path(source).read_text(), _LOADER)
    return [document for document in found if document and document.get("kind") == CRD[1]]


def install(api, definitions):
    """Create or overwrite each, and wait until it is served. Returns whether any is new."""
    created = [_put(api, definition) for definition in definitions]
    for definition in definitions:
        eventually(lambda crd=definition: _is_served(api, crd), f"{definition['metadata']['name']} to be served")
    return any(created)


def remove(api, names):
    """Delete the CRDs with their objects, whatever finalizers those carry."""
    for name in names:
        crd = api.find(*CRD, name)
        if crd:
            api.delete(*CRD, name)
            eventually(lambda crd=crd: _is_gone(api, crd), f"{name} to go")


def served_kind(crd):
    version = next(version["name"] for version in crd["spec"]["versions"] if version["storage"])
    return f"{crd['spec']['group']}/{version}", crd["spec"]["names"]["kind"]


def _put(api, definition):
    name = definition["metadata"]["name"]
    if not api.find(*CRD, name):
        return bool(api.create(definition))
    api.patch(*CRD, name, patch=[{"op": "replace", "path": "/spec", "value": definition["spec"]}])
    return False


def _is_served(api, crd):
    api_version, kind = served_kind(crd)
    conditions = api.get(*CRD, crd["metadata"]["name"])["status"]["conditions"] or []
    if not any(each["type"] == "Established" and each["status"] == "True" for each in conditions):
        return False
    try:
        api.list(api_version, kind)
    except ApiError as error:
        if error.status != 429:  # The answer while the kind's storage starts.
            raise
        return False
    return True


def _is_gone(api, crd):
    if not api.find(*CRD, crd["metadata"]["name"]):
        return True
    for obj in api.list(*served_kind(crd)):
        metadata = obj["metadata"]
        if metadata.get("finalizers"):
            api.patch(
                *served_kind(crd), metadata["name"], metadata.get("namespace"), {"metadata": {"finalizers": None}}
            )
    return False
