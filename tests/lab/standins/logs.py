"""The part of a kubelet from which the API server fetches logs."""

import ssl
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from ..pki import Authority

#: A pod's annotation with the text of its containers' logs.
LOG = "lab.warmpool.test/log"
CRASH_LOG = "connecting with token=lab-made-up-token\nfatal: this is the lab's crashing image\n"


class LogServers:
    """One for each node that needs one, on that node's own loopback address."""

    def __init__(self, api):
        self._api = api

    def serve(self, name):
        node = self._api.find("v1", "Node", name)
        if not node or node["status"]["daemonEndpoints"]["kubeletEndpoint"]["Port"]:  # Ours, or the actor API's.
            return
        address = next(item["address"] for item in node["status"]["addresses"] if item["type"] == "InternalIP")
        server = ThreadingHTTPServer((address, 0), _Handler)
        server.api = self._api
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with tempfile.TemporaryDirectory() as folder:
            context.load_cert_chain(*Authority(folder).issue("kubelet"))
        server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        endpoints = {"daemonEndpoints": {"kubeletEndpoint": {"Port": server.server_port}}}
        patch = {"metadata": {"resourceVersion": node["metadata"]["resourceVersion"]}, "status": endpoints}
        self._api.patch("v1", "Node", name, None, patch, "status", manager="kubelet")


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        _, namespace, name, _ = url.path.strip("/").split("/")
        query, pod = parse_qs(url.query), self.server.api.find("v1", "Pod", name, namespace) or {"metadata": {}}
        text = pod["metadata"].get("annotations", {}).get(LOG, CRASH_LOG if "previous" in query else "")
        body = "".join(text.splitlines(keepends=True)[-int(query.get("tailLines", [0])[0]) :]).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
