"""All that the files of a trace hold, unpacked as docs/trace-format.md says and without Luge's help."""

import ctypes
import struct
from pathlib import Path

FILE_HEADER, BLOCK_HEADER, COLUMN_HEADER = 16, 48, 8


def decompressed(stored: bytes, size: int) -> bytes:
    plain = ctypes.create_string_buffer(size)
    zstd = ctypes.CDLL("libzstd.so.1")
    assert zstd.ZSTD_decompress(plain, ctypes.c_size_t(size), stored, ctypes.c_size_t(len(stored))) == size
    return plain.raw


def unpacked(trace: Path) -> bytes:
    """With the names of the files, and their bytes as stored."""
    parts = []
    for file in trace.iterdir():
        data = file.read_bytes()
        parts += [file.name.encode(), data]
        at = FILE_HEADER
        while file.suffix == ".luge" and at < len(data):
            end = at + BLOCK_HEADER + struct.unpack_from("<I", data, at + 8)[0]
            at += BLOCK_HEADER
            while at < end:
                size, stored = struct.unpack_from("<II", data, at)
                at += COLUMN_HEADER + stored
                if stored != size:
                    parts.append(decompressed(data[at - stored:at], size))
    return b"\n".join(parts)
