"""The same fused loops for numba.cuda. Each launch copies its arrays to the device and its results back."""

from __future__ import annotations

import math
import warnings
from typing import Any

import numpy as np
from numba import config, cuda

from gradwalk.engine.backends.kernel import Kernel, imports, indent, load
from gradwalk.engine.errors import BackendError
from gradwalk.engine.node import Node

SIMULATED = bool(config.ENABLE_CUDASIM)
THREADS, MOST_BLOCKS = (2, 2) if SIMULATED else (256, 1024)  # Each simulated thread is a Python thread.


def check_available() -> None:
    if not cuda.is_available():
        raise BackendError(
            "The cuda backend needs an NVIDIA GPU, its driver and gradwalk's `cuda` extra, and Numba found no GPU. "
            "Use the numba backend, or set NUMBA_ENABLE_CUDASIM=1 to run the kernels in Numba's simulator."
        )


class CudaKernel(Kernel):
    def write(self) -> str:
        sizes = [f"n{axis}" for axis in range(len(self.sizes))]
        positions = ["rest = flat"] if len(sizes) > 1 else []
        for axis in range(len(sizes) - 1, 0, -1):
            positions += [f"i{axis} = rest % n{axis}", f"rest = rest // n{axis}"]
        positions.append(f"i0 = {'rest' if positions else 'flat'}")
        totals = [self.names[node] for node in self.sums if not self.axes[node]]
        lines = [
            *(f"{name}_part = 0.0" for name in totals),
            f"for flat in range(cuda.grid(1), {' * '.join(sizes)}, cuda.gridsize(1)):",
            *indent(positions + self.body()),
            *(f"cuda.atomic.add({name}, 0, {name}_part)" for name in totals),
        ]
        header = [
            "from numba import cuda",
            *imports(lines, "numpy" if SIMULATED else "math"),  # In the simulator, math.log(0) would raise.
            "",
            "@cuda.jit",
            f"def kernel({self.signature()}):",
        ]
        return "\n".join([*header, *indent(lines), ""])

    def add_to(self, node: Node, value: str) -> str:
        if not self.axes[node]:
            return f"{self.names[node]}_part += float64({value})"
        index = self.index(node) if len(self.axes[node]) == 1 else f"({self.index(node)})"
        return f"cuda.atomic.add({self.names[node]}, {index}, float64({value}))"

    def launch(self, inputs: list[Any], outputs: list[np.ndarray]) -> None:
        sent = [cuda.to_device(x) if isinstance(x, np.ndarray) else x for x in inputs]
        results = [
            cuda.to_device(out) if node in self.sums else cuda.device_array(out.shape, out.dtype)
            for node, out in zip(self.outputs, outputs, strict=True)
        ]
        blocks = min(math.ceil(math.prod(self.sizes) / THREADS), MOST_BLOCKS)
        with warnings.catch_warnings(action="ignore"):  # Numba warns of every launch that does not fill the GPU.
            load(self.source)[blocks, THREADS](*self.sizes, *sent, *results)  # type: ignore[index]
        for result, out in zip(results, outputs, strict=True):
            result.copy_to_host(out)
