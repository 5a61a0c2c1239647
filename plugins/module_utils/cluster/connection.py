"""Sends one HTTP request to one API server, over TLS and through a proxy as configured."""

from __future__ import annotations

import os
import ssl
import tempfile
import threading
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..common.errors import Failure
from .credentials import Credential, Credentials, pem
from .kubeconfig import Context
from .libraries import urllib3

#: Requests in flight at once, besides watches.
CONCURRENCY = 16
CONNECT_TIMEOUT = 10.0


class Proxy(NamedTuple):
    url: str
    headers: Mapping[str, Any]  #: Arguments of urllib3.make_headers.


class Connection:
    def __init__(
        self,
        server: str,
        context: Context,
        credentials: Credentials,
        proxy: Proxy | None,
        headers: Sequence[tuple[str, str]],
    ) -> None:
        self.server = server
        self.context = context
        self.credentials = credentials
        self.proxy = proxy
        self.verifies = server.startswith("https:") and context.cluster.get("insecure-skip-tls-verify") is not True
        self.headers = [("User-Agent", "warmpool.k8s"), ("Accept", "application/json"), *headers]
        self._pools: dict[bytes | None, urllib3.PoolManager] = {}
        self._lock = threading.Lock()

    def send(
        self, method: str, target: str, credential: Credential, body: bytes | None, content_type: str, timeout: float
    ) -> urllib3.BaseHTTPResponse:
        """The response, with its body still to be read. Transport errors are urllib3's."""
        headers = urllib3.response.HTTPHeaderDict(self.headers)  # type: ignore[attr-defined]
        if credential.authorization:
            headers["Authorization"] = credential.authorization
        if body is not None:
            headers["Content-Type"] = content_type
        settings: dict[str, Any] = {
            "timeout": urllib3.Timeout(connect=min(CONNECT_TIMEOUT, timeout), read=timeout),
            "body": body,
            **dict.fromkeys(("retries", "redirect", "preload_content"), False),
        }
        # Not `request`, which in urllib3 1.x joins repeated headers such as Impersonate-Group.
        return self._pool(credential.certificate).request_encode_url(
            method, self.server + target, headers=headers, **settings
        )

    def close(self) -> None:
        for pool in list(self._pools.values()):
            pool.clear()

    def _pool(self, certificate: bytes | None) -> urllib3.PoolManager:
        with self._lock:
            if certificate not in self._pools:
                self._pools[certificate] = self._new_pool(certificate)
            return self._pools[certificate]

    def _new_pool(self, certificate: bytes | None) -> urllib3.PoolManager:
        settings: dict[str, Any] = {"maxsize": 4 * CONCURRENCY}
        if self.server.startswith("https:"):
            settings["ssl_context"] = self.tls_context(certificate)
            settings["cert_reqs"] = "CERT_REQUIRED" if self.verifies else "CERT_NONE"
            settings["server_hostname"] = self.context.cluster.get("tls-server-name")
        if not self.verifies:
            # The client gives one warning of its own in place of one for each request.
            warnings.filterwarnings("ignore", category=urllib3.exceptions.InsecureRequestWarning)
        if self.proxy is None:
            return urllib3.PoolManager(**settings)
        headers = urllib3.make_headers(**self.proxy.headers)
        return urllib3.ProxyManager(self.proxy.url, proxy_headers=headers, **settings)

    def tls_context(self, certificate: bytes | None) -> ssl.SSLContext:
        # Not create_default_context: from Python 3.13 its strict flag refuses the CAs of many real clusters.
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        tls.minimum_version = ssl.TLSVersion.TLSv1_2
        # urllib3 1 gives OpenSSL no name to check for an IP address. With this off, it matches the name itself.
        tls.check_hostname = self.verifies and not urllib3.__version__.startswith("1.")  # type: ignore[attr-defined]
        if not self.verifies:
            tls.verify_mode = ssl.CERT_NONE
        elif (authority := pem(self.context.cluster, "certificate-authority")) is None:
            tls.load_default_certs()
        else:
            try:
                tls.load_verify_locations(cadata=authority.decode("ascii", errors="ignore"))
            except (ssl.SSLError, ValueError):
                raise Failure("Invalid", f"The CA of {self.context.source} holds no PEM certificate.") from None
        if certificate:
            self._load_certificate(tls, certificate)
        return tls

    def _load_certificate(self, tls: ssl.SSLContext, certificate: bytes) -> None:
        # OpenSSL reads keys from files alone. This one has no name, so nothing is left behind by a kill.
        with tempfile.TemporaryFile() as file:
            file.write(certificate)
            file.seek(0)
            try:
                tls.load_cert_chain(os.path.join("/dev/fd", str(file.fileno())), password="")
            except OSError:
                raise Failure(
                    "Invalid",
                    f"The client certificate and key of {self.context.source} are no matching, unencrypted PEM pair.",
                ) from None
