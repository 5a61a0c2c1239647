"""The Kubernetes verbs, with retries. It knows no kind."""

from __future__ import annotations

import json
import math
import random
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Callable, NamedTuple, TypeVar
from urllib.parse import urlencode

from ..common.errors import Failure
from ..common.model import Api, Manifest, Ref
from ..common.values import dig
from .api_errors import ApiError, api_error, unreachable
from .connection import CONCURRENCY, Connection
from .credentials import Credential
from .libraries import TRANSPORT_ERRORS, urllib3

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

#: The name under which the server records the fields that we set. Stored in clusters: never change it.
FIELD_MANAGER = "warmpool"
PAGE_SIZE = 500
TEXT_LIMIT = 64 * 1024
#: Seconds to wait for one answer, and for how long to keep retrying, when no deadline says otherwise.
REQUEST_TIMEOUT = 30.0
RETRY_BUDGET = 30.0
#: Seconds that a request gets even at the deadline, so that a wait can take its last look.
LEAST_TIMEOUT = 5.0
#: A server that has never answered is more likely wrong than restarting.
FIRST_CONTACT_TRIES = 3

_JSON = "application/json"
#: Whatever an API server answers has one of these.
_KUBERNETES_KEYS = ("kind", "openapi", "paths", "gitVersion")
#: What YAML forbids, or reads as a line break, unless it is escaped.
_UNSAFE_IN_YAML = re.compile(r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class Listing(NamedTuple):
    items: list[Manifest]
    resource_version: str


class Client:
    """Safe to use from several threads. Every method raises a Failure: ApiError if the server answered."""

    def __init__(self, connection: Connection, warn: Callable[[str], None]) -> None:
        self.default_namespace = connection.context.namespace
        self.server = connection.server
        self.connection = connection
        self._warn = warn
        self._deadline: float | None = None
        self._answered = False
        if not connection.verifies:
            warn(f"The identity of {connection.server} is not verified. Use https and give its CA as ca_cert.")

    def close(self) -> None:
        self.connection.close()

    @contextmanager
    def until(self, deadline: float) -> Iterator[None]:
        """Retry up to `deadline`, on the monotonic clock, and no longer. A wait of 0 s has the usual limits."""
        outer, self._deadline = self._deadline, deadline if deadline > time.monotonic() else None
        try:
            yield
        finally:
            self._deadline = outer

    def get(self, api: Api, namespace: str | None, name: str) -> Manifest | None:
        try:
            return self.request("GET", api.path(namespace, name))
        except ApiError as error:
            if error.code == 404:
                return None
            raise

    def list(
        self,
        api: Api,
        namespace: str | None = None,
        labels: str = "",
        fields: str = "",
        trim: Callable[[Manifest], Manifest] | None = None,
    ) -> Listing:
        """Page by page. `trim` sees each page's objects before the next is read."""
        items: list[Manifest] = []
        query = {"labelSelector": labels, "fieldSelector": fields, "limit": PAGE_SIZE, "continue": ""}
        while True:
            try:
                page = self.request("GET", api.path(namespace), query)
            except ApiError as error:
                if error.code != 410 or not query["continue"]:
                    raise
                items, query["continue"] = [], ""  # The snapshot that we were paging through has expired.
                continue
            for item in page.get("items") or ():
                item["kind"], item["apiVersion"] = api.kind, api.api_version
                items.append(trim(item) if trim else item)
            query["continue"] = page["metadata"].get("continue")
            if not query["continue"]:
                return Listing(items, page["metadata"].get("resourceVersion", ""))

    def create(self, api: Api, manifest: Manifest, dry_run: bool = False) -> Manifest:
        return self.request("POST", api.path(manifest["metadata"].get("namespace")), _writing(dry_run), manifest)

    def replace(self, api: Api, manifest: Manifest, dry_run: bool = False) -> Manifest:
        return self.request("PUT", _path_of(api, manifest), _writing(dry_run), manifest)

    def apply(self, api: Api, manifest: Manifest, dry_run: bool = False) -> Manifest:
        """Server-side apply, taking over the fields that others have set."""
        query = {**_writing(dry_run), "force": "true"}
        return self.request("PATCH", _path_of(api, manifest), query, manifest, "application/apply-patch+yaml")

    def patch(
        self,
        api: Api,
        namespace: str | None,
        name: str,
        patch: Manifest,
        dry_run: bool = False,
        manager: str = FIELD_MANAGER,
    ) -> Manifest:
        """A JSON merge patch. With metadata.resourceVersion in it, a concurrent write gives a 409."""
        path = api.path(namespace, name)
        return self.request("PATCH", path, _writing(dry_run, manager), patch, "application/merge-patch+json")

    def delete(self, api: Api, obj: Manifest, dry_run: bool = False, unchanged: bool = False) -> None:
        """Delete this very object. It is no error if it is gone or going, or if another of its name has replaced it.

        With `unchanged`, an object that was written since `obj` was read stays, and the 409 is raised.
        """
        metadata = obj["metadata"]
        preconditions = {"uid": metadata["uid"]}
        if unchanged and metadata.get("resourceVersion"):
            preconditions["resourceVersion"] = metadata["resourceVersion"]
        options: Manifest = {"propagationPolicy": "Background", "preconditions": preconditions}
        if dry_run:
            options["dryRun"] = ["All"]
        try:
            self.request("DELETE", _path_of(api, obj), body=options)
        except ApiError as error:
            if error.code not in (404, 409):
                raise
            if error.code == 409 and "resourceVersion" in preconditions:
                stored = dig(self.get(api, metadata.get("namespace"), metadata["name"]), "metadata", default={})
                if stored.get("uid") == metadata["uid"] and "deletionTimestamp" not in stored:
                    raise

    def text(self, path: str, query: Mapping[str, Any] | None = None) -> str:
        """The first TEXT_LIMIT bytes of a plain-text reply, such as a pod's log. There is no retry."""
        timeout = min(REQUEST_TIMEOUT, max(LEAST_TIMEOUT, (self._deadline or math.inf) - time.monotonic()))
        response = self.open("GET", path, query, timeout)
        try:
            return response.read(TEXT_LIMIT).decode(errors="replace")
        except TRANSPORT_ERRORS as error:
            raise unreachable(error, self.connection) from None
        finally:
            response.close()

    def each(self, work: Callable[[Item], Outcome], items: Sequence[Item]) -> Sequence[Outcome]:
        """`work` on every item, a few at a time. After an exception, items that have not started never do."""
        if len(items) < 2:
            return [work(item) for item in items]
        pool = ThreadPoolExecutor(CONCURRENCY)
        try:
            return [*pool.map(work, items)]
        finally:
            pool.shutdown(cancel_futures=True)

    def request(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None = None,
        body: Any = None,
        content_type: str = _JSON,
        retry: bool = True,
    ) -> Manifest:
        """Writes are retried too. Each of ours is idempotent, or fails with a 409 that its caller resolves."""
        payload = None if body is None else _encode(body)
        deadline = give_up = self._deadline
        attempt = 0
        while True:
            attempt += 1
            started = time.monotonic()
            timeout = min(REQUEST_TIMEOUT, max(LEAST_TIMEOUT, (give_up or math.inf) - started))
            try:
                response = self.open(method, path, query, timeout, payload, content_type)
                return self._read(response, deadline and max(deadline, started + timeout))
            except Failure as failure:
                # Counted from the first failure, or one unanswered request would use up the whole budget.
                give_up = give_up or time.monotonic() + RETRY_BUDGET
                pause = self._pause(failure, attempt) if retry else None
                if pause is None or time.monotonic() + pause > give_up:
                    raise
                time.sleep(pause)

    def open(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None,
        timeout: float,
        payload: bytes | None = None,
        content_type: str = _JSON,
    ) -> urllib3.BaseHTTPResponse:
        """One try, and a second with a renewed credential after a 401. The body is still to be read."""
        encoded = urlencode({key: value for key, value in (query or {}).items() if value not in (None, "")})
        target = f"{path}?{encoded}" if encoded else path
        connection = self.connection
        credential = connection.credentials.get(timeout)
        try:
            response = connection.send(method, target, credential, payload, content_type, timeout)
            if response.status == 401 and (renewed := connection.credentials.get(timeout, credential)) != credential:
                response.drain_conn()
                credential = renewed
                response = connection.send(method, target, credential, payload, content_type, timeout)
            self._check(response, credential)
        except TRANSPORT_ERRORS as error:
            raise unreachable(error, connection) from None
        if method != "GET":  # A warning about what we only read, such as its deprecation, is not the user's concern.
            self._pass_on_warnings(response)
        return response

    def _check(self, response: urllib3.BaseHTTPResponse, credential: Credential) -> None:
        self._answered |= "Audit-Id" in response.headers  # On every answer of an API server, unless stripped.
        if response.status >= 300:
            error = api_error(response.status, response.data, self.connection, credential)
            if response.status < 400:
                raise self._stranger()
            if response.status == 404 and not self._answered:
                # "Not found" from a stray web server must not pass for an absent object.
                self._read(self.connection.send("GET", "/version", credential, None, _JSON, LEAST_TIMEOUT), None)
            retry_after = response.headers.get("Retry-After", "")
            error.retry_after = float(retry_after) if retry_after.isdigit() else 0
            raise error

    def _pass_on_warnings(self, response: urllib3.BaseHTTPResponse) -> None:
        for header in response.headers.getlist("Warning"):
            if match := re.match(r'299 \S+ "(.*)"', header):
                self._warn("The API server warns: " + match[1].replace('\\"', '"'))

    def _read(self, response: urllib3.BaseHTTPResponse, limit: float | None) -> Manifest:
        try:
            answer = json.loads(_body(response, limit))
        except TRANSPORT_ERRORS as error:
            raise unreachable(error, self.connection) from None
        except ValueError:
            answer = None
        if not isinstance(answer, dict) or answer.keys().isdisjoint(_KUBERNETES_KEYS):
            raise self._stranger()
        self._answered = True
        return answer

    def _stranger(self) -> Failure:
        advice = f"Check the address in {self.connection.context.source}, and whatever stands in front of the server."
        return Failure("Unreachable", f"{self.server} does not answer as a Kubernetes API server does. {advice}")

    def _pause(self, failure: Failure, attempt: int) -> float | None:
        """Seconds before another try, or None if one would not help."""
        if isinstance(failure, ApiError):
            return max(failure.retry_after, backoff(attempt)) if failure.transient else None
        if failure.reason == "Unreachable" and (self._answered or attempt < FIRST_CONTACT_TRIES):
            return backoff(attempt)
        return None


def backoff(attempt: int) -> float:
    return min(2.0, 0.05 * 2.0 ** min(attempt, 6)) * random.uniform(0.5, 1)


def _body(response: urllib3.BaseHTTPResponse, limit: float | None) -> bytes:
    """A socket's timeout starts anew with every byte, so an answer that trickles needs a `limit` of its own."""
    if limit is None:
        return response.data
    chunks = []
    for chunk in response.stream():
        if time.monotonic() > limit:
            response.close()
            raise TimeoutError("timed out")
        chunks.append(chunk)
    return b"".join(chunks)


def _encode(body: Any) -> bytes:
    """JSON that means the same as YAML, which is how the server reads an apply patch.

    Not ensure_ascii: that writes an emoji as two escaped surrogates, which YAML refuses.
    """
    text = json.dumps(body, ensure_ascii=False)
    if not text.isascii() or "\x7f" in text:
        text = _UNSAFE_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        problem = f"holds U+{ord(text[error.start]):04X}, which is no character and cannot be stored"
        raise Failure("Invalid", f"{_subject(body)} {problem}. Give binary data as base64.") from None


def _subject(body: Manifest) -> str:
    metadata = body.get("metadata") or {}
    if "kind" in body and "name" in metadata:
        return str(Ref(body["kind"], metadata.get("namespace"), metadata["name"]))
    return "The request"


def _writing(dry_run: bool, manager: str = FIELD_MANAGER) -> dict[str, Any]:
    return {"fieldManager": manager, "fieldValidation": "Strict", "dryRun": "All" if dry_run else None}


def _path_of(api: Api, manifest: Manifest) -> str:
    return api.path(manifest["metadata"].get("namespace"), manifest["metadata"]["name"])
