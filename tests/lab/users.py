"""Users with limited rights: service accounts, bound to the rules that a test gives."""

import secrets
from dataclasses import dataclass
from pathlib import Path

from .api import Api, eventually

HOME = "kube-public"
_RBAC = "rbac.authorization.k8s.io"


@dataclass(frozen=True)
class User:
    account: str
    token: str
    kubeconfig: Path
    api: Api

    @property
    def name(self):
        """As RBAC and the server's messages spell it."""
        return f"system:serviceaccount:{HOME}:{self.account}"


def create_user(plane, rules, namespace, cluster_rules):
    api, account = plane.api, f"user-{secrets.token_hex(4)}"
    metadata = {"name": account, "namespace": HOME}
    eventually(lambda: api.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}))
    request = {"spec": {"expirationSeconds": 86400}}
    token = api.request("POST", api.path("v1", "ServiceAccount", account, HOME, "token"), request)["status"]["token"]
    kubeconfig = plane.write_kubeconfig(account, {"token": token}, namespace or "default")
    user = User(account, token, kubeconfig, Api(plane.server, plane.authority.cert, token))
    grant(api, user.name, rules, namespace)
    grant(api, user.name, cluster_rules)
    return user


def grant(api, user_name, rules, namespace=None, subject="User"):
    """Bind `rules` to any User or Group, in one namespace or everywhere, and wait until the server honours them."""
    if not rules:
        return
    name = f"lab-{secrets.token_hex(4)}"
    kind = "Role" if namespace else "ClusterRole"
    common = {"apiVersion": f"{_RBAC}/v1", "metadata": {"name": name, "namespace": namespace}}
    marker = {"apiGroups": ["lab"], "resources": [name], "verbs": ["get"]}
    api.create({**common, "kind": kind, "rules": [*rules, marker]})
    subjects = [{"apiGroup": _RBAC, "kind": subject, "name": user_name}]
    role = {"apiGroup": _RBAC, "kind": kind, "name": name}
    api.create({**common, "kind": f"{kind}Binding", "subjects": subjects, "roleRef": role})

    attributes = {"group": "lab", "resource": name, "verb": "get", "namespace": namespace}
    review = {
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SubjectAccessReview",
        "metadata": {},
        "spec": {"user": user_name, "groups": [user_name], "resourceAttributes": attributes},
    }
    eventually(lambda: api.create(review)["status"]["allowed"], f"the rights of {user_name}")


def rule(groups, resources, verbs="get list watch"):
    """An RBAC rule from space-separated words; the core group is "core"."""
    api_groups = ["" if group == "core" else group for group in groups.split()]
    return {"apiGroups": api_groups, "resources": resources.split(), "verbs": verbs.split()}
