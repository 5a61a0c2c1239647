"""Tells one cluster from another by the UID of its Namespace kube-system, which lasts as long as the cluster."""

from __future__ import annotations

from ..common.errors import Failure
from .api_errors import ApiError
from .client import Client


def cluster_uid(client: Client) -> str | None:
    """None if the user may not read it."""
    try:
        return str(client.request("GET", "/api/v1/namespaces/kube-system")["metadata"]["uid"])
    except ApiError as error:
        if error.code != 403:
            raise
        return None


def require_cluster(client: Client, expected: str) -> None:
    """A blank `expected` allows any cluster."""
    expected = expected.strip()
    if not expected:
        return
    found = cluster_uid(client)
    if found is None:
        raise Failure(
            "Forbidden",
            f"cluster_uid cannot be checked: this user may not get the Namespace kube-system on {client.server}. "
            "Check that this is the right cluster, and ask an administrator to grant that.",
        )
    if found.lower() != expected.lower():
        raise Failure(
            "WrongCluster",
            f"{client.server} is the cluster {found}, and cluster_uid asks for {expected}. Nothing was done there. "
            "Choose the right kubeconfig or context, or correct cluster_uid if the cluster was rebuilt.",
        )
