# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  substrate_api:
    description:
      - How to reach Substrate's API, which alone knows of actors. Calling it needs the Python packages C(grpcio) and
        C(grpcio-reflection).
      - What is left out is found as C(kubectl ate) finds it.
    type: dict
    version_added: 0.2.0
    suboptions:
      address:
        description: V(host:port), reached with no proxy. By default a port-forward to the Service C(ate-system/api).
        type: str
      server_name:
        description: The name that its certificate must have. By default V(api.ate-system.svc).
        type: str
      ca_cert:
        description: The file of its CA. By default Substrate's ClusterTrustBundles are trusted.
        type: path
      token:
        description: A bearer token. By default one is requested for the ServiceAccount C(ate-system/ate-client).
        type: str
"""
