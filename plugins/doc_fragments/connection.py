# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  kubeconfig:
    description:
      - The path of a kubeconfig, several paths separated by colons, or a kubeconfig as a mapping.
      - By default the pod's service account is used inside a cluster, and otherwise E(KUBECONFIG) or C(~/.kube/config).
    type: raw
  context:
    description: The kubeconfig's context to use in place of its current one.
    type: str
  cluster_uid:
    description:
      - The UID of the Namespace C(kube-system) in the cluster that is meant. Blank means any cluster.
      - On another cluster the task fails with the reason V(WrongCluster), before it reads or writes anything else.
    type: str
    version_added: 0.2.0
  host:
    description: The URL of the API server. Given with a credential, no kubeconfig is needed.
    type: str
  api_key:
    description: A bearer token.
    type: str
  username:
    description: The user name for HTTP basic authentication.
    type: str
  password:
    description: The password for HTTP basic authentication.
    type: str
  validate_certs:
    description: Whether to verify the server's certificate. It is verified unless this or the kubeconfig says not to.
    type: bool
    aliases: [verify_ssl]
  ca_cert:
    description: The path of the CA certificates that the server's must chain to.
    type: path
    aliases: [ssl_ca_cert]
  client_cert:
    description: The path of a client certificate.
    type: path
    aliases: [cert_file]
  client_key:
    description: The path of the client certificate's key.
    type: path
    aliases: [key_file]
  proxy:
    description: An HTTP, HTTPS or SOCKS5 proxy's URL. By default the kubeconfig's C(proxy-url), else E(HTTPS_PROXY).
    type: str
  no_proxy:
    description: Hosts, domains and address ranges to reach without the proxy, separated by commas. Adds to E(NO_PROXY).
    type: str
  proxy_headers:
    description: Headers for the proxy.
    type: dict
    suboptions:
      proxy_basic_auth:
        description: C(user:password) for the Proxy-Authorization header.
        type: str
      basic_auth:
        description: C(user:password) for the Authorization header.
        type: str
      user_agent:
        description: The User-Agent header.
        type: str
  persist_config:
    description: Whether a token that an auth provider refreshes is written back to the kubeconfig.
    type: bool
  impersonate_user:
    description: The user to act as.
    type: str
  impersonate_groups:
    description: The groups to act as.
    type: list
    elements: str
attributes:
  action:
    description: Runs in the controller's worker, and ships for a remote host, async, become or another interpreter.
    support: full
  action_group:
    description: Takes defaults from C(group/warmpool.k8s.cluster) in C(module_defaults).
    support: full
    membership: [warmpool.k8s.cluster]
  check_mode:
    description: Gives the verdict of a real run and writes nothing.
    support: full
notes:
  - The connection options are those of kubernetes.core, and O(cluster_uid). Each can also be set by the variable
    C(K8S_AUTH_) followed by its name or alias in capitals, such as E(K8S_AUTH_API_KEY).
  - A failed task returns C(failure.reason), C(readiness) and C(causes). C(causes) is never empty, and its first entry
    is what ended the task. Each has C(reason), C(object), C(count), C(message) and C(hint).
requirements:
  - urllib3 >= 1.26 and PyYAML
  - kubernetes >= 28.1, for a kubeconfig's auth provider and for port-forwards
  - PySocks, for a SOCKS proxy
"""
