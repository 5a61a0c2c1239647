"""Loopback proxies, of the kinds that `proxy` and HTTPS_PROXY name. They lead to one lab and nowhere else."""

import contextlib
import select
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler
from urllib.parse import urlsplit

#: A name for the lab that only these proxies know, as for a cluster behind a bastion.
HIDDEN_NAME = "lab.invalid"


class Tunnel(ThreadingHTTPServer):
    """Use as a context manager. `scheme` is http, https (with a certificate from the lab's CA) or socks5.

    With `authorization`, it demands that value of Proxy-Authorization, or for socks5 that `user:password`.
    """

    def __init__(self, lab, authorization=None, scheme="http"):
        super().__init__(("127.0.0.1", 0), _Socks if scheme == "socks5" else _Connect)
        self.port = urlsplit(lab.server).port
        self.targets = {f"{host}:{self.port}" for host in ("127.0.0.1", HIDDEN_NAME)}
        self.authorization = authorization
        self.url = f"{scheme}://127.0.0.1:{self.server_port}"
        self.connects = []  # The headers of each HTTP one.
        if scheme == "https":
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(*lab.plane.authority.issue(f"tunnel-{self.server_port}"))
            self.socket = tls.wrap_socket(self.socket, server_side=True)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def splice(self, client):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)) as upstream:
            while True:
                for source in select.select([client, upstream], [], [])[0]:
                    data = source.recv(65536)
                    if not data:
                        return
                    (upstream if source is client else client).sendall(data)


class _Connect(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        tunnel = self.server
        tunnel.connects.append(self.headers)
        if self.path not in tunnel.targets:
            self.send_error(403)
        elif tunnel.authorization not in (None, self.headers["Proxy-Authorization"]):
            self.send_error(407)
        else:
            self.send_response(200)
            self.end_headers()
            tunnel.splice(self.connection)

    def log_message(self, *_):
        pass


class _Socks(StreamRequestHandler):
    """The CONNECT command of RFC 1928, with the login of RFC 1929."""

    def handle(self):
        if not self._log_in():
            return
        by_name = self.rfile.read(4)[3] == 3
        host = self._field().decode() if by_name else socket.inet_ntoa(self.rfile.read(4))
        allowed = f"{host}:{int.from_bytes(self.rfile.read(2), 'big')}" in self.server.targets
        self.wfile.write(bytes([5, 0 if allowed else 2, 0, 1]) + bytes(6))
        if allowed:
            self.server.splice(self.connection)

    def _log_in(self):
        self.rfile.read(1)
        methods = self._field()
        wanted = 2 if self.server.authorization else 0
        self.wfile.write(bytes([5, wanted if wanted in methods else 255]))
        if not wanted or wanted not in methods:
            return wanted in methods
        self.rfile.read(1)
        right = b":".join([self._field(), self._field()]).decode() == self.server.authorization
        self.wfile.write(bytes([1, 0 if right else 1]))
        return right

    def _field(self):
        return self.rfile.read(self.rfile.read(1)[0])
