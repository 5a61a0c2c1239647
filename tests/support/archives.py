"""Small tar archives in the forms that releases come in."""

import bz2
import ctypes
import gzip
import hashlib
import io
import lzma
import tarfile


def zstd(data):
    library = ctypes.CDLL("libzstd.so.1")
    space = ctypes.create_string_buffer(2 * len(data) + 1024)
    size = library.ZSTD_compress(space, ctypes.c_size_t(len(space)), data, ctypes.c_size_t(len(data)), 1)
    return space.raw[:size]


PACKERS = {"tar": bytes, "gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd}


def archive(entries, packing="bz2"):
    """`entries` maps each name to a program's content, or to the attributes of a TarInfo.

    Programs are closed to all but a foreign owner, as an installer must not leave them.
    """
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, entry in entries.items():
            member = tarfile.TarInfo(name)
            member.mode, member.uid = 0o700, 1234
            content = b"" if isinstance(entry, dict) else entry.encode() if isinstance(entry, str) else entry
            member.size = len(content)
            for attribute, value in entry.items() if isinstance(entry, dict) else ():
                setattr(member, attribute, value)
            tar.addfile(member, io.BytesIO(content))
    return PACKERS[packing](buffer.getvalue())


def script(output):
    return f"#!/bin/sh\necho '{output}'\n"


def checksum(data, algorithm="sha512"):
    return f"{algorithm}:{hashlib.new(algorithm, data).hexdigest()}"
