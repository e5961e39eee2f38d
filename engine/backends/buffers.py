"""Reuse large arrays. The system hands out fresh memory a page at a time, which can cost more than the kernel."""

from __future__ import annotations

import ctypes
import functools
import math
import sys
import threading
from collections.abc import Callable

import numpy as np

from gradwalk.engine.arrays import Shape

SMALLEST, MOST_KEPT, MOST_BUFFERS = 64_000, 256_000_000, 64  # Bytes, bytes, and a count. Each thread has its own.
LINE = 64  # Bytes. An array starts on a line of the cache, so that no vector lies across two.


class _Pool(threading.local):
    """One thread's spare buffers, the most recently used last."""

    def __init__(self) -> None:
        self.buffers: list[np.ndarray] = []


_pool = _Pool()


def _references(buffers: list[np.ndarray], position: int) -> int:
    return sys.getrefcount(buffers[position])


_UNUSED = _references([np.empty(0)], 0)


def empty(shape: Shape, dtype: np.dtype) -> np.ndarray:
    """Like `np.empty`, but reuse a buffer that nothing refers to. Every view of a buffer refers to it."""
    size = math.prod(shape) * dtype.itemsize + LINE
    if not SMALLEST <= size <= MOST_KEPT:
        return np.empty(shape, dtype)
    buffers = _pool.buffers
    for position in reversed(range(len(buffers))):
        if len(buffers[position]) == size and _references(buffers, position) == _UNUSED:
            buffers.append(buffers.pop(position))
            break
    else:
        buffers.append(np.empty(size, np.uint8))
        while len(buffers) > MOST_BUFFERS or sum(map(len, buffers)) > MOST_KEPT:
            del buffers[0]
    return np.ndarray(shape, dtype, buffers[-1], -ctypes.addressof(ctypes.c_char.from_buffer(buffers[-1].data)) % LINE)


def allocator(shape: Shape, dtype: np.dtype) -> Callable[[], np.ndarray]:
    """The quickest way to call `empty(shape, dtype)` again and again."""
    return functools.partial(np.empty if math.prod(shape) * dtype.itemsize < SMALLEST else empty, shape, dtype)


def release() -> None:
    """Give this thread's spare buffers back to the system."""
    _pool.buffers.clear()
