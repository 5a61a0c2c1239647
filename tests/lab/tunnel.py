"""A loopback HTTP proxy, of the kind that `proxy` and HTTPS_PROXY name. It leads to one lab and nowhere else."""

import contextlib
import select
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


class Tunnel(ThreadingHTTPServer):
    """Use as a context manager. With `authorization`, it demands that value of Proxy-Authorization."""

    def __init__(self, lab, authorization=None):
        super().__init__(("127.0.0.1", 0), _Connect)
        self.target = urlsplit(lab.server)
        self.authorization = authorization
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.connects = []  # The headers of each.

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Connect(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        tunnel = self.server
        tunnel.connects.append(self.headers)
        if self.path != tunnel.target.netloc:
            self.send_error(403)
        elif tunnel.authorization not in (None, self.headers["Proxy-Authorization"]):
            self.send_error(407)
        else:
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", tunnel.target.port)) as upstream:
                self.send_response(200)
                self.end_headers()
                _splice(self.connection, upstream)

    def log_message(self, *_):
        pass


def _splice(one, other):
    while True:
        for source in select.select([one, other], [], [])[0]:
            data = source.recv(65536)
            if not data:
                return
            (other if source is one else one).sendall(data)
