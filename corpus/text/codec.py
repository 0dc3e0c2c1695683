"""Compress arrays and strings. Databases store this format, so it must stay readable."""

import threading
from collections.abc import Sequence
from compression import zstd

import numpy as np


class _ThreadState(threading.local):
    """One compressor per thread: it is costly to create, and holds the state of a frame."""

    def __init__(self) -> None:
        self.compressor = zstd.ZstdCompressor(level=1)


_thread_state = _ThreadState()


def pack_bytes(data: bytes) -> bytes:
    return _thread_state.compressor.compress(data, zstd.ZstdCompressor.FLUSH_FRAME)


def unpack_bytes(packed: bytes) -> bytes:
    return zstd.decompress(packed)


def unpack_bytes_prefix(packed: bytes | memoryview, length: int) -> bytes:
    """Return the first `length` bytes of `unpack_bytes(packed)`, decompressing no more."""
    return zstd.ZstdDecompressor().decompress(packed, length)


def pack_array(array: np.ndarray) -> bytes:
    """Return a 3-byte NumPy type code and the values. Integers use the narrowest dtype."""
    dtype = array.dtype
    if dtype.kind in "iu":
        low, high = int(array.min(initial=0)), int(array.max(initial=0))
        dtype = np.min_scalar_type(high if low == 0 else min(low, -high - 1))
    dtype = dtype.newbyteorder("<")
    return dtype.str.encode() + pack_bytes(array.astype(dtype, copy=False).tobytes())


def unpack_array(packed: bytes) -> np.ndarray:
    """Return a read-only array in its stored dtype. Widen it before doing arithmetic."""
    return np.frombuffer(unpack_bytes(packed[3:]), dtype=bytes(packed[:3]).decode())


def unpack_array_prefix(packed: bytes, length: int) -> np.ndarray:
    """Return the first `length` values of `unpack_array(packed)`."""
    dtype = np.dtype(bytes(packed[:3]).decode())
    return np.frombuffer(
        unpack_bytes_prefix(memoryview(packed)[3:], length * dtype.itemsize), dtype
    )


def pack_strings(strings: Sequence[str]) -> bytes:
    """Compress `strings` as NUL-terminated UTF-8. They must not contain NUL."""
    return pack_bytes("\0".join([*strings, ""]).encode())


def unpack_strings(packed: bytes) -> list[str]:
    return unpack_bytes(packed).decode().split("\0")[:-1]
