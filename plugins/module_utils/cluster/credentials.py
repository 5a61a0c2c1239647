"""Where the proof of identity comes from, and how it is renewed."""

from __future__ import annotations

import base64
import binascii
import json
import re
import subprocess
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from ..common.errors import Failure
from ..common.model import Manifest
from ..common.redact import Redactor
from .kubeconfig import Context

#: Seconds before its expiry at which a credential is renewed.
RENEWAL_MARGIN = 10
#: The value of a flag such as --client-secret, in words joined by NUL. A failing plugin may quote it.
_SECRET_FLAG = re.compile(r"\0-[-\w]*(?:secret|token|password)[=\0]([^\0]+)", re.IGNORECASE)


@dataclass(frozen=True)
class Credential:
    authorization: str | None = field(default=None, repr=False)
    certificate: bytes | None = field(default=None, repr=False)  #: PEM, with its key.
    expires: float = float("inf")

    @property
    def description(self) -> str | None:
        if self.authorization:
            return "user name and password" if self.authorization.startswith("Basic ") else "token"
        return "client certificate" if self.certificate else None


class Credentials:
    """The credential of a kubeconfig user, fetched again when it expires or is refused."""

    def __init__(self, context: Context, environ: Mapping[str, str], secrets: Redactor, persist: bool) -> None:
        self._context = context
        self._environ = environ
        self._secrets = secrets
        self._persist = persist
        self._lock = threading.Lock()
        self._current: Credential | None = None

    def get(self, timeout: float, refused: Credential | None = None) -> Credential:
        with self._lock:
            if self._current is None or self._current is refused or time.time() > self._current.expires:
                self._current = self._fetch(timeout)
            return self._current

    def _fetch(self, timeout: float) -> Credential:
        user = self._context.user
        certificate, key = pem(user, "client-certificate"), pem(user, "client-key")
        if key and not certificate:
            raise Failure("Invalid", f"There is a client key but no client certificate in {self._context.source}.")
        pair = certificate and b"\n".join([certificate, key or b""])
        if "token" in user:
            return Credential(self._bearer(user["token"]), pair)
        if "tokenFile" in user:
            return Credential(self._bearer(read(user["tokenFile"], "token").decode(errors="replace")), pair)
        if "username" in user and "password" in user:
            encoded = base64.b64encode(f"{user['username']}:{user['password']}".encode()).decode()
            self._secrets.add(user["password"], encoded)
            return Credential(f"Basic {encoded}", pair)
        if "exec" in user:
            return self._from_plugin(user["exec"], pair, timeout)
        if "auth-provider" in user:
            return Credential(self._bearer(self._from_provider()), pair)
        return Credential(None, pair)

    def _bearer(self, token: object) -> str:
        text = re.sub(r"(?i)^bearer\s+", "", str(token).strip())
        self._secrets.add(text)
        if not re.fullmatch(r"[!-~]+", text):
            problem = "holds spaces, line breaks or other characters that no token has" if text else "is empty"
            raise Failure("Unauthorized", f"The token from {self._context.source} {problem}.")
        return f"Bearer {text}"

    def _from_plugin(self, plugin: Manifest, pair: bytes | None, timeout: float) -> Credential:
        try:
            status = json.loads(self._run(plugin, timeout))["status"]
            if status.get("clientCertificateData"):
                pair = f"{status['clientCertificateData']}\n{status['clientKeyData']}".encode()
            elif not status["token"]:
                raise KeyError("token")
            expiry = status.get("expirationTimestamp")
            expires = _timestamp(expiry) - RENEWAL_MARGIN if expiry else float("inf")
        except (ValueError, KeyError, TypeError, AttributeError):
            raise self._plugin_failure(plugin, "printed no ExecCredential with a token or a certificate") from None
        return Credential(self._bearer(status["token"]) if status.get("token") else None, pair, expires)

    def _run(self, plugin: Manifest, timeout: float) -> bytes:
        extra = {str(item["name"]): str(item["value"]) for item in plugin.get("env") or ()}
        command = [str(word) for word in (plugin["command"], *(plugin.get("args") or ()))]
        self._secrets.add(*(value for name, value in extra.items() if re.search("(?i)secret|token|pass|key", name)))
        self._secrets.add(*_SECRET_FLAG.findall("\0".join(command)))
        spec: Manifest = {"interactive": False}
        if plugin.get("provideClusterInfo"):
            spec["cluster"] = _cluster_info(self._context.cluster)
        info = {"apiVersion": plugin.get("apiVersion"), "kind": "ExecCredential", "spec": spec}
        environ = {**self._environ, **extra, "KUBERNETES_EXEC_INFO": json.dumps(info)}
        try:
            done = subprocess.run(
                command, env=environ, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout, check=False
            )
        except OSError as error:
            advice = " ".join(str(plugin.get("installHint") or "").split())
            raise self._plugin_failure(plugin, f"could not be started: {error.strerror}. {advice}") from None
        except subprocess.TimeoutExpired:
            raise self._plugin_failure(plugin, f"gave no answer within {timeout:.0f} s") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            said = self._secrets.text(said)[:300]  # Masked first: half a secret would no longer be recognised.
            raise self._plugin_failure(plugin, f"ended with status {done.returncode}: {said or 'no message'}")
        return done.stdout

    def _plugin_failure(self, plugin: Manifest, what: str) -> Failure:
        return Failure(
            "Unauthorized",
            f'No credential was sent: the exec plugin "{plugin.get("command")}" of {self._context.source} '
            f"{what.rstrip('. ')}. Make it work in a shell without prompts, as by logging in again.",
        )

    def _from_provider(self) -> str:
        context = self._context
        try:
            from kubernetes import client, config  # Slow to import, and needed nowhere else.
        except ImportError:
            raise Failure("Invalid", f"The auth provider of {context.source} needs: pip install kubernetes") from None
        settings = client.Configuration()
        try:
            if context.files:
                config.load_kube_config(context.files, context.name, settings, persist_config=self._persist)
            else:
                inline = {
                    "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
                    "clusters": [{"name": "it", "cluster": context.cluster}],
                    "users": [{"name": "it", "user": context.user}],
                }
                config.load_kube_config_from_dict(inline, "it", settings, persist_config=False)
            return str(settings.api_key.get("BearerToken") or settings.api_key["authorization"])
        except Exception as error:  # Providers raise what they like, and their text may hold a token.
            raise Failure(
                "Unauthorized",
                f"No credential was sent: the auth provider of {context.source} gave no token "
                f"({type(error).__name__}). Log in again.",
            ) from None


def pem(entry: Manifest, key: str) -> bytes | None:
    """A kubeconfig entry's certificate or key, whether inline or in a file."""
    if f"{key}-data" in entry:
        try:
            return base64.b64decode(entry[f"{key}-data"])
        except (binascii.Error, ValueError, TypeError):
            raise Failure("Invalid", f"The kubeconfig's {key}-data is not base64.") from None
    return read(entry[key], key.replace("-", " ")) if key in entry else None


def read(path: str, what: str) -> bytes:
    if "\n" in path or "-----BEGIN" in path:
        raise Failure("Invalid", f"The {what} must be the path of a file, not its content.")
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise Failure("Invalid", f"Cannot read the {what} file {path}: {error.strerror}.") from None


def _cluster_info(cluster: Manifest) -> Manifest:
    info: Manifest = {key: cluster[key] for key in ("server", "tls-server-name", "proxy-url") if key in cluster}
    if authority := pem(cluster, "certificate-authority"):
        info["certificate-authority-data"] = base64.b64encode(authority).decode()
    for extension in cluster.get("extensions") or ():
        if extension.get("name") == "client.authentication.k8s.io/exec":
            info["config"] = extension.get("extension")
    return info


def _timestamp(text: str) -> float:
    return datetime.fromisoformat(re.sub(r"\.\d+", "", text).replace("Z", "+00:00")).timestamp()
