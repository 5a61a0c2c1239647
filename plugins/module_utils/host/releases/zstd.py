"""Read Zstandard through the host's libzstd, which dpkg and rpm depend on, so that no package has to be installed."""

from __future__ import annotations

import ctypes
import io
from typing import IO, Any

from ..machine import HostError

MAGIC = b"\x28\xb5\x2f\xfd"


class _Buffer(ctypes.Structure):
    """ZSTD_inBuffer and ZSTD_outBuffer have the same layout."""

    _fields_ = (("data", ctypes.c_char_p), ("size", ctypes.c_size_t), ("position", ctypes.c_size_t))


class ZstdReader(io.RawIOBase):
    def __init__(self, compressed: IO[bytes]) -> None:
        self._stream = None
        try:
            self._library = ctypes.CDLL("libzstd.so.1")
        except OSError:
            raise HostError("Unpacking needs libzstd. Install libzstd1, on RHEL libzstd.") from None
        self._library.ZSTD_createDStream.restype = ctypes.c_void_p
        self._library.ZSTD_decompressStream.restype = ctypes.c_ssize_t  # Errors are then negative.
        self._stream = ctypes.c_void_p(self._library.ZSTD_createDStream())
        self._compressed = compressed
        self._input = _Buffer()
        self._inside_frame = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        space = (ctypes.c_char * len(buffer)).from_buffer(buffer)
        output = _Buffer(ctypes.addressof(space), len(buffer), 0)
        while not output.position:
            if self._input.position == self._input.size:
                block = self._compressed.read(2**17)
                self._input = _Buffer(block, len(block), 0)
                if not block and not self._inside_frame:
                    break
            left = self._library.ZSTD_decompressStream(self._stream, ctypes.byref(output), ctypes.byref(self._input))
            if left < 0 or not (self._input.size or output.position):
                raise EOFError("the Zstandard data is damaged or cut short")
            self._inside_frame = left > 0
        return int(output.position)

    def close(self) -> None:
        if self._stream and not self.closed:
            self._library.ZSTD_freeDStream(self._stream)
        super().close()
