"""Sends one HTTP request to one API server, over TLS and through a proxy as configured."""

from __future__ import annotations

import ssl
import threading
import warnings
from collections.abc import Sequence
from typing import Any

from .credentials import Credential, Credentials
from .kubeconfig import Context
from .libraries import socks_manager, urllib3
from .proxies import Proxy
from .tls import Tls

#: Requests in flight at once, besides watches.
CONCURRENCY = 16
CONNECT_TIMEOUT = 10.0


class Connection:
    def __init__(
        self,
        server: str,
        context: Context,
        credentials: Credentials,
        tls: Tls,
        proxy: Proxy | None,
        headers: Sequence[tuple[str, str]],
    ) -> None:
        self.server = server
        self.context = context
        self.credentials = credentials
        self.proxy = proxy
        self.verifies = server.startswith("https:") and tls.verifies
        self.headers = [("User-Agent", "warmpool.k8s"), ("Accept", "application/json"), *headers]
        self._tls = tls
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

    def tls_context(self, certificate: bytes | None) -> ssl.SSLContext:
        return self._tls.context(certificate)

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
        if self.proxy.is_socks:
            login = self.proxy.headers.get("proxy_basic_auth", "").encode("latin-1").decode()
            user, _, password = login.partition(":")
            # As with kubectl, the proxy looks up the server's name.
            url = self.proxy.url.replace("socks5:", "socks5h:")
            return socks_manager()(url, user or None, password or None, **settings)
        if self.proxy.url.startswith("https:"):
            settings["proxy_ssl_context"] = self._tls.context(certificate, for_proxy=True)
        headers = urllib3.make_headers(**self.proxy.headers)
        return urllib3.ProxyManager(self.proxy.url, proxy_headers=headers, **settings)
