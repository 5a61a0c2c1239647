"""Asks a running containerd which handlers it has loaded, as `crictl info` does.

Hosts have neither crictl nor grpcio for sure, so this makes the one gRPC call, CRI's Status, by hand.
"""

from __future__ import annotations

import json
import socket
import struct
from collections.abc import Iterator
from typing import IO

_TIMEOUT = 10
# HTTP/2 (RFC 9113): the client's greeting, frame types and flags.
_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_DATA, _HEADERS, _RESET, _SETTINGS, _GOAWAY, _WINDOW_UPDATE = 0, 1, 3, 4, 7, 8
_END_STREAM, _END_HEADERS = 1, 4
_INITIAL_WINDOW_SIZE, _WINDOW = 4, 2**24
_REQUEST_HEADERS = {
    b":method": b"POST",
    b":scheme": b"http",
    b":path": b"/runtime.v1.RuntimeService/Status",
    b":authority": b"localhost",
    b"content-type": b"application/grpc",
    b"te": b"trailers",
}
# A gRPC message is a compression flag, a length and the protobuf, here StatusRequest{verbose: true}.
_MESSAGE_PREFIX = 5
_VERBOSE_STATUS = b"\x00\x00\x00\x00\x02\x08\x01"
_INFO_FIELD = 2


def loaded_handlers(address: str) -> list[str] | None:
    """None if CRI does not answer. The rest of the answer is dropped, as it can hold registry passwords."""
    try:
        entries = (dict(_fields(value)) for number, value in _fields(_status(address)) if number == _INFO_FIELD)
        info = {entry[1]: entry.get(2, b"") for entry in entries}
        return sorted(json.loads(info[b"config"])["containerd"]["runtimes"] or ())
    except (OSError, ValueError, LookupError):
        return None


def _status(address: str) -> bytes:
    # Each header is a literal (RFC 7541, 6.2.2). Those of the answer need no decoding: a failed call has no data.
    headers = b"".join(
        bytes([0, len(key)]) + key + bytes([len(value)]) + value for key, value in _REQUEST_HEADERS.items()
    )
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_TIMEOUT)
        connection.connect(address)
        connection.sendall(
            _PREFACE
            + _frame(_SETTINGS, 0, 0, struct.pack(">HI", _INITIAL_WINDOW_SIZE, _WINDOW))
            + _frame(_WINDOW_UPDATE, 0, 0, struct.pack(">I", _WINDOW))
            + _frame(_HEADERS, _END_HEADERS, 1, headers)
            + _frame(_DATA, _END_STREAM, 1, _VERBOSE_STATUS)
        )
        with connection.makefile("rb") as answer:
            return b"".join(_data_frames(answer))[_MESSAGE_PREFIX:]


def _frame(kind: int, flags: int, stream: int, payload: bytes) -> bytes:
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def _data_frames(answer: IO[bytes]) -> Iterator[bytes]:
    while header := answer.read(9):
        kind, flags, payload = header[3], header[4], answer.read(int.from_bytes(header[:3], "big"))
        if kind == _DATA:
            yield payload
        if kind in (_RESET, _GOAWAY) or (kind in (_DATA, _HEADERS) and flags & _END_STREAM):
            return


def _fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    """The number and the content of each protobuf field. In a StatusResponse all are of the kind that has a length."""
    position = 0
    while position < len(message):
        tag, position = _varint(message, position)
        length, position = _varint(message, position)
        yield tag >> 3, message[position : position + length]
        position += length


def _varint(message: bytes, position: int) -> tuple[int, int]:
    """The number at `position`, and the position after it."""
    number = shift = 0
    while True:
        byte, position = message[position], position + 1
        number, shift = number | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            return number, position
