"""A kubelet that serves only port-forwards, as WebSockets. Every pod's port is that port on loopback."""

import base64
import contextlib
import hashlib
import http.server
import select
import socket
import ssl
import struct
import threading
from urllib.parse import parse_qs, urlsplit

_ACCEPT_SUFFIX = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"  # RFC 6455.
_BINARY, _CLOSE = 2, 8


class PortForwarder(http.server.ThreadingHTTPServer):
    """It asks for no credential, so it forwards to `port` alone, which does."""

    def __init__(self, address, key_pair, port):
        super().__init__((address, 0), _Forward)
        self.forwarded_port = port
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(*key_pair)
        self.socket = tls.wrap_socket(self.socket, server_side=True)

    def server_bind(self):
        self.socket.bind(self.server_address)  # HTTPServer's own would look the address up in DNS.
        self.server_address = self.socket.getsockname()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Forward(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        port, key = self.server.forwarded_port, self.headers["Sec-WebSocket-Key"]
        if not key or parse_qs(urlsplit(self.path).query).get("port") != [str(port)]:
            self.send_error(404)
            return
        digest = hashlib.sha1((key + _ACCEPT_SUFFIX).encode()).digest()
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        self.send_header("Sec-WebSocket-Accept", base64.b64encode(digest).decode())
        self.send_header("Sec-WebSocket-Protocol", "v4.channel.k8s.io")
        self.end_headers()
        self.close_connection = True
        for channel in (0, 1):  # Data and errors. Each starts with the port's number.
            self._send(struct.pack("<BH", channel, port))
        with contextlib.suppress(OSError, struct.error), socket.create_connection(("127.0.0.1", port)) as pod:
            pod.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._relay(pod)

    def _relay(self, pod):
        while True:
            readable = (
                [self.connection] if self.connection.pending() else select.select([self.connection, pod], [], [])[0]
            )
            if pod in readable:
                if not (data := pod.recv(60000)):
                    return
                self._send(b"\0" + data)
            if self.connection in readable:
                opcode, payload = self._receive()
                if opcode == _CLOSE:
                    self.connection.sendall(bytes([0x80 | _CLOSE, 0]))
                    return
                pod.sendall(payload[1:])

    def _send(self, payload):
        size = bytes([len(payload)]) if len(payload) < 126 else struct.pack("!BH", 126, len(payload))
        self.connection.sendall(bytes([0x80 | _BINARY]) + size + payload)

    def _receive(self):
        first, second = struct.unpack("BB", self._read(2))
        size = second & 0x7F
        if size >= 126:
            size = int.from_bytes(self._read(2 if size == 126 else 8), "big")
        mask = self._read(4)
        return first & 0x0F, bytes(byte ^ mask[index % 4] for index, byte in enumerate(self._read(size)))

    def _read(self, size):
        data = b""
        while len(data) < size:
            if not (more := self.connection.recv(size - len(data))):
                raise ConnectionResetError
            data += more
        return data
