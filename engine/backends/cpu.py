"""Fused loops for the CPU, compiled by Numba."""

from __future__ import annotations

from typing import Any

import numpy as np

from gradwalk.engine.backends.kernel import Kernel, imports, indent, load
from gradwalk.engine.node import Node


class CpuKernel(Kernel):
    def write(self) -> str:
        *outer, inner = range(len(self.sizes))
        local_sums = [node for node in self.sums if self._stays_put(node)]
        lines = [
            *(f"{self.names[node]}_part = 0.0" for node in local_sums),
            f"for i{inner} in range(n{inner}):",
            *indent(self.body()),
            *(f"{self.names[node]}[{self.index(node)}] += {self.names[node]}_part" for node in local_sums),
        ]
        for axis in reversed(outer):
            lines = [f"for i{axis} in range(n{axis}):", *indent(lines)]
        header = [
            "from numba import njit",
            *imports(lines, "numpy"),
            "",
            '@njit(error_model="numpy", nogil=True)',  # Dividing by zero gives infinity, as in NumPy.
            f"def kernel({self.signature()}):",
        ]
        return "\n".join([*header, *indent(lines), ""])

    def _stays_put(self, node: Node) -> bool:
        """Whether the inner loop adds to a single element of this sum, which can then wait in a register."""
        return len(self.sizes) - 1 not in self.axes[node]

    def add_to(self, node: Node, value: str) -> str:
        name = self.names[node]
        return f"{name}_part += {value}" if self._stays_put(node) else f"{name}[{self.index(node)}] += {value}"

    def launch(self, inputs: list[Any], outputs: list[np.ndarray]) -> None:
        load(self.source)(*self.sizes, *inputs, *outputs)
