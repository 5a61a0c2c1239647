"""The TLS settings of a kubeconfig's cluster, as client-go applies them."""

from __future__ import annotations

import os
import ssl
import tempfile
from collections.abc import Mapping
from contextlib import suppress

from ..common.errors import Failure
from .kubeconfig import Context, pem
from .libraries import urllib3
from .paths import Paths

#: ssl.VERIFY_X509_PARTIAL_CHAIN, which Python 3.9 has no name for. With it, the CA may be an intermediate.
_PARTIAL_CHAIN = 0x80000


class Tls:
    def __init__(self, context: Context, environ: Mapping[str, str], paths: Paths) -> None:
        self._context = context
        self._environ = environ
        self._paths = paths
        self.verifies = context.cluster.get("insecure-skip-tls-verify") is not True

    def context(self, certificate: bytes | None, for_proxy: bool = False) -> ssl.SSLContext:
        """A server is verified by the cluster's CA, or else by the system's. A proxy is verified by either."""
        # Not create_default_context: from Python 3.13 its strict flag refuses the CAs of many real clusters.
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        tls.minimum_version = ssl.TLSVersion.TLSv1_2
        tls.verify_flags |= _PARTIAL_CHAIN
        # urllib3 1 gives OpenSSL no name to check for an IP address. With this off, it matches the name itself.
        tls.check_hostname = self.verifies and not urllib3.__version__.startswith("1.")  # type: ignore[attr-defined]
        if self.verifies:
            authority = pem(self._context.cluster, "certificate-authority")
            if authority is not None:
                self._trust(tls, authority)
            if authority is None or for_proxy:
                self._trust_system(tls)
        else:
            tls.verify_mode = ssl.CERT_NONE
        if certificate:
            self._present(tls, certificate)
        return tls

    def _trust(self, tls: ssl.SSLContext, authority: bytes) -> None:
        try:
            tls.load_verify_locations(cadata=authority.decode("ascii", errors="ignore"))
        except (ssl.SSLError, ValueError):
            raise Failure("Invalid", f"The CA of {self._context.source} holds no PEM certificate.") from None

    def _trust_system(self, tls: ssl.SSLContext) -> None:
        """Not load_default_certs, which would miss the variables of the task's `environment` in the controller."""
        system = ssl.get_default_verify_paths()
        file = self._environ.get("SSL_CERT_FILE") or system.openssl_cafile
        folders = self._environ.get("SSL_CERT_DIR") or system.openssl_capath
        with suppress(OSError):  # As in OpenSSL and Go, a missing file adds nothing.
            tls.load_verify_locations(cafile=self._paths.find(file, "CA"))
        for folder in filter(None, folders.split(os.pathsep)):
            tls.load_verify_locations(capath=self._paths.find(folder, "CA"))

    def _present(self, tls: ssl.SSLContext, certificate: bytes) -> None:
        # OpenSSL reads keys from files alone. This one has no name, so nothing is left behind by a kill.
        with tempfile.TemporaryFile() as file:
            file.write(certificate)
            file.seek(0)
            try:
                tls.load_cert_chain(os.path.join("/dev/fd", str(file.fileno())), password="")
            except OSError:
                raise Failure(
                    "Invalid",
                    f"The client certificate and key of {self._context.source} are no matching, unencrypted PEM pair.",
                ) from None
