"""The one module that talks to numba.cuda."""

from __future__ import annotations

import functools
import math
import warnings
from typing import Any

import numpy as np
from numba import config, cuda

from gradwalk.engine.arrays import Shape
from gradwalk.engine.backends.device_array import DeviceArray
from gradwalk.engine.backends.kernel_text import define_kernel
from gradwalk.engine.errors import BackendError

SIMULATED = bool(config.ENABLE_CUDASIM)
# Each simulated thread is a Python thread, so the simulator gets very few.
THREADS, MOST_BLOCKS, TILE = (2, 2, 2) if SIMULATED else (256, 1024, 16)


def check_available() -> None:
    if not cuda.is_available():
        raise BackendError(
            "The cuda backend needs an NVIDIA GPU, its driver and gradwalk's `cuda` extra, and Numba found no GPU. "
            "Use the numba backend, or set NUMBA_ENABLE_CUDASIM=1 to run the kernels in Numba's simulator."
        )


def upload(value: Any, dtype: np.dtype) -> DeviceArray:
    if isinstance(value, DeviceArray):
        return value
    array = np.asarray(value, dtype)
    if array.size == 0:
        return empty(array.shape, dtype)
    return DeviceArray(cuda.to_device(np.require(array, requirements=["C", "W"]).reshape(-1)), array.shape, array.dtype)


def empty(shape: Shape, dtype: np.dtype) -> DeviceArray:
    return DeviceArray(cuda.device_array(max(math.prod(shape), 1), dtype), shape, dtype)


def launch(source: str, turns: int, *arguments: Any) -> None:
    """Run a kernel whose threads share `turns` turns of a loop between them."""
    launch_grid(source, min(math.ceil(turns / THREADS), MOST_BLOCKS), THREADS, *arguments)


def launch_grid(source: str, blocks: Any, threads: Any, *arguments: Any) -> None:
    with warnings.catch_warnings(action="ignore"):  # Numba warns of every launch that does not fill the GPU.
        try:
            _compiled(source)[blocks, threads](*(x.memory if isinstance(x, DeviceArray) else x for x in arguments))
        except AttributeError as error:  # numba-cuda asks for np.row_stack, which NumPy 2.5 lacks.
            raise BackendError(
                f"numba.cuda cannot compile a kernel, as it finds no `{error.name}`. "
                "Install gradwalk's `cuda12` or `cuda13` extra, which chooses versions that work together."
            ) from error


_compiled: Any = functools.lru_cache(maxsize=1024)(define_kernel)
