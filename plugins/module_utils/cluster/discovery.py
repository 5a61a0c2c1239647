"""Which kinds a cluster serves, and in what shape. Every user may ask; no right to read CRDs is needed."""

from __future__ import annotations

import time
from collections.abc import Iterable

from ..common.errors import Failure
from ..common.model import Api, Manifest
from ..common.schema import Served
from ..common.values import dig
from .api_errors import ApiError
from .client import Client

#: Seconds by which discovery and OpenAPI may trail a new CRD.
PUBLICATION_LAG = 15.0


class Discovery:
    """Asks about one group version at a time, and once."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._apis: dict[str, list[Api]] = {}
        self._served: dict[Api, Served] = {}

    def find(self, group: str, kind: str, versions: Iterable[str]) -> Api | None:
        """The kind at the first of `versions` that serves it."""
        return next((api for version in versions for api in self.apis(group, version) if api.kind == kind), None)

    def await_kind(self, api: Api) -> None:
        """Wait for the kind of a CRD that was just written."""
        deadline = time.monotonic() + PUBLICATION_LAG
        while not self.find(api.group, api.kind, [api.version]):
            if time.monotonic() > deadline:
                raise Failure("NotInstalled", f"The cluster did not start to serve {api.resource}. Check its CRD.")
            time.sleep(0.05)
            self._apis.pop(api.api_version, None)

    def search(self, word: str) -> list[Api]:
        """Every kind whose name or plural is `word`, at its group's preferred version."""
        groups = self._client.request("GET", "/apis")["groups"]
        versions = [("", "v1"), *((group["name"], group["preferredVersion"]["version"]) for group in groups)]
        served = self._client.each(lambda pair: self.apis(*pair, retry=False), versions)
        return [api for apis in served for api in apis if word.lower() in (api.kind.lower(), api.plural)]

    def versions(self, group: str) -> list[str]:
        answer = self._get(f"/apis/{group}") if group else None
        return [entry["version"] for entry in dig(answer, "versions", default=())]

    def apis(self, group: str, version: str, retry: bool = True) -> list[Api]:
        root = Api(group, version, "", "")
        if root.api_version not in self._apis:
            resources = dig(self._get(root.path(), retry), "resources", default=())
            self._apis[root.api_version] = [
                Api(group, version, item["kind"], item["name"], item["namespaced"])
                for item in resources
                if "/" not in item["name"]
            ]
        return self._apis[root.api_version]

    def served(self, api: Api) -> Served:
        return self._served.setdefault(api, Served(api, lambda: self._schema(api)))

    def _schema(self, api: Api) -> Manifest:
        path = "/openapi/v3" + Api(api.group, api.version, "", "").path()
        identity = {"group": api.group, "version": api.version, "kind": api.kind}
        deadline = time.monotonic() + PUBLICATION_LAG
        while time.monotonic() < deadline:
            for schema in dig(self._get(path), "components", "schemas", default={}).values():
                if identity in schema.get("x-kubernetes-group-version-kind", ()):
                    return dict(schema)
            time.sleep(0.2)
        raise Failure("NotInstalled", f"The cluster serves {api.resource}, but {path} has no schema for it.")

    def _get(self, path: str, retry: bool = True) -> Manifest | None:
        try:
            return self._client.request("GET", path, retry=retry)
        except ApiError as error:
            # Without retries we are browsing, and one broken aggregated API must not hide all the others.
            if error.code == 404 or (error.transient and not retry):
                return None
            raise
