"""Reaches Substrate's API as its own CLI does, but for the parts that the option substrate_api gives."""

from __future__ import annotations

import os
import re
import ssl
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module

from ..cluster.api_errors import ApiError
from ..cluster.client import Client
from ..cluster.paths import read
from ..cluster.streams import PodPort, PortRelay
from ..common.errors import Failure
from ..common.model import Api, Params
from ..common.values import dig
from ..entry.task import Task
from ..kinds.core.apis import POD
from ..kinds.core.pods import is_ready
from .api import SERVICES, ActorApi

SYSTEM_NAMESPACE = "ate-system"
SERVER_NAME = "api.ate-system.svc"  #: Also the audience of its tokens.

_SERVICE = Api("", "v1", "Service", "services")
_ACCOUNT = Api("", "v1", "ServiceAccount", "serviceaccounts")
_TRUST_BUNDLE = Api("certificates.k8s.io", "v1", "ClusterTrustBundle", "clustertrustbundles", namespaced=False)
_SIGNER = "servicedns.podcert.ate.dev/identity"
_ADDRESS = re.compile(r"(\[[0-9a-fA-F:.]+\]|[\w.-]+):\d{1,5}")


@contextmanager
def actor_api(task: Task) -> Iterator[ActorApi]:
    """Entering proves that the API answers, and stores nothing in the cluster."""
    given = task.params.get("substrate_api") or {}
    task.secrets.add(given.get("token"))
    _require_packages(port_forward=not given.get("address"))
    from .rpc import ReflectedService

    with ExitStack() as stack:
        try:
            relay = None if given.get("address") else stack.enter_context(_relay(task.client))
            service = ReflectedService(
                relay.address if relay else _target(given["address"]),
                given.get("server_name") or SERVER_NAME,
                _given_authorities(given["ca_cert"]) if given.get("ca_cert") else _trust_bundles(task.client),
                _Token(task, given),
                lambda: relay.failure if relay else None,
            )
            stack.callback(service.close)
            service.bind(SERVICES)
            api = ActorApi(service)
        except Failure as failure:
            place = f" at {given['address']}" if _ADDRESS.fullmatch(given.get("address") or "") else ""
            raise Failure(failure.reason, f"Substrate's API{place} cannot be used. {failure.msg}") from None
        yield api


def _require_packages(port_forward: bool) -> None:
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # Or its C core logs into Ansible's output.
    packages = {"grpc": "grpcio", "grpc_reflection.v1alpha.reflection_pb2": "grpcio-reflection"}
    missing = []
    for module, package in {**packages, **({"kubernetes.stream": "kubernetes"} if port_forward else {})}.items():
        try:
            import_module(module)
        except ImportError:
            missing.append(package)
    if missing:
        raise Failure(
            "NotInstalled",
            f"Only Substrate's API knows of actors, and the Python that runs this task lacks {' and '.join(missing)} "
            f"to call it. Install with: {sys.executable} -m pip install {' '.join(missing)}",
        )


def _target(address: str) -> str:
    if not _ADDRESS.fullmatch(address):
        raise Failure("Invalid", "substrate_api.address must look like host:port, with no scheme.")
    return f"dns:///{address}"


def _relay(client: Client) -> PortRelay:
    _api_port(client)  # Fails with what is missing, before anything listens.
    return PortRelay(client.connection, partial(_api_port, client))


def _api_port(client: Client) -> PodPort:
    """The Service is headless, so a port-forward goes to one of its pods."""
    spec = dig(client.get(_SERVICE, SYSTEM_NAMESPACE, "api"), "spec", default={})
    port = next((item["targetPort"] for item in spec.get("ports", ()) if item["port"] == 443), None)
    if port is None or not spec.get("selector"):
        advice = "Install Agent Substrate, or set substrate_api.address."
        raise Failure("NotInstalled", f"There is no Service {SYSTEM_NAMESPACE}/api with pods on port 443. {advice}")
    selector = ",".join(f"{key}={value}" for key, value in spec["selector"].items())
    for pod in client.list(POD, SYSTEM_NAMESPACE, selector).items:
        ports = (item for container in pod["spec"]["containers"] for item in container.get("ports", ()))
        number = next((item["containerPort"] for item in ports if item.get("name") == port), port)
        if is_ready(pod) and isinstance(number, int):
            return PodPort(POD.path(SYSTEM_NAMESPACE, pod["metadata"]["name"], "portforward"), number)
    advice = f"Check its pods, which have the labels {selector}."
    raise Failure("Unreachable", f"The Service {SYSTEM_NAMESPACE}/api has no ready pod. {advice}")


def _given_authorities(path: str) -> bytes:
    pem = read(path, "substrate_api.ca_cert").decode("ascii", errors="ignore")
    try:
        ssl.create_default_context(cadata=pem or "-")
    except ssl.SSLError:
        raise Failure("Invalid", f"{path} holds no PEM certificate.") from None
    return pem.encode()


def _trust_bundles(client: Client) -> bytes:
    for version in ("v1", "v1beta1"):
        try:
            bundles = client.list(_TRUST_BUNDLE.at(version), labels="podcert.ate.dev/canarying=live").items
        except ApiError as error:
            if error.code != 404:
                raise
        else:
            if found := [item["spec"]["trustBundle"] for item in bundles if item["spec"].get("signerName") == _SIGNER]:
                return "\n".join(found).encode()
    advice = "Check Substrate's certificate controller, or set substrate_api.ca_cert."
    raise Failure("NotInstalled", f"The cluster has no live ClusterTrustBundle of {_SIGNER}. {advice}")


class _Token:
    """The user's token, or else a short-lived one of Substrate's own client account."""

    def __init__(self, task: Task, given: Params) -> None:
        self._task = task
        self._is_given = bool(given.get("token"))
        self._token = (given.get("token") or "").strip()
        task.secrets.add(self._token)
        if self._is_given and not re.fullmatch(r"[!-~]+", self._token):
            raise Failure("Invalid", "substrate_api.token holds spaces or other characters that no token has.")

    def __call__(self, renew: bool) -> str:
        if not self._is_given and (renew or not self._token):
            self._token = self._request()
            self._task.secrets.add(self._token)
        return self._token

    def _request(self) -> str:
        path = _ACCOUNT.path(SYSTEM_NAMESPACE, "ate-client", "token")
        spec = {"audiences": [SERVER_NAME], "expirationSeconds": 600}
        try:
            return str(self._task.client.request("POST", path, body={"spec": spec})["status"]["token"])
        except ApiError as error:
            if error.code != 404:
                raise
        message = f"There is no ServiceAccount {SYSTEM_NAMESPACE}/ate-client to call it as. Set substrate_api.token."
        raise Failure("NotInstalled", message)
