"""What the CPU and CUDA kernels share: the axes of a loop, and the statements in its body.

The source holds only generated names. Sizes and constants are arguments, so one compiled kernel serves every call
with the same formula.
"""

from __future__ import annotations

import functools
import itertools
import linecache
import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gradwalk.engine.backends.fusion import Loop, operand_dtype
from gradwalk.engine.node import Node
from gradwalk.engine.op import Elementwise, Shape
from gradwalk.engine.ops.elementwise import WHERE
from gradwalk.engine.ops.reductions import SUM, kept_shape


class Kernel:
    """One fused loop as an instruction of a program. Subclasses put the loop around the body, and launch it."""

    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self.inputs: Sequence[Node] = loop.inputs
        self.outputs: Sequence[Node] = loop.outputs
        self.names = {node: f"in{i}" for i, node in enumerate(loop.inputs)}
        self.names |= {node: f"out{i}" for i, node in enumerate(loop.outputs)}
        self.sizes, self.axes = _merge_axes(loop)
        self.sums = [node for node in loop.outputs if node.op is SUM]
        self.source = self.write()

    def write(self) -> str:
        raise NotImplementedError

    def launch(self, inputs: list[Any], outputs: list[np.ndarray]) -> None:
        raise NotImplementedError

    def add_to(self, node: Node, value: str) -> str:
        """The statement that adds one element to a sum."""
        raise NotImplementedError

    def __call__(self, values: list[Any]) -> list[np.ndarray]:
        inputs = [self._as_argument(node, value) for node, value in zip(self.inputs, values, strict=True)]
        # Sums add up in float64, so that a long float32 sum does not drift.
        outputs = [np.zeros(self._shape(x)) if x.op is SUM else np.empty(self._shape(x), x.dtype) for x in self.outputs]
        self.launch(inputs, outputs)
        return [out.reshape(x.shape).astype(x.dtype, copy=False) for x, out in zip(self.outputs, outputs, strict=True)]

    def _shape(self, node: Node) -> Shape:
        return tuple(self.sizes[axis] for axis in self.axes[node]) or (1,)

    def _as_argument(self, node: Node, value: Any) -> Any:
        if not self.axes[node]:
            return np.float64(value) if node.weak else np.ravel(value)[0]
        return np.ascontiguousarray(value).reshape(self._shape(node))

    def signature(self) -> str:
        return ", ".join([*(f"n{axis}" for axis in range(len(self.sizes))), *self.names.values()])

    def index(self, node: Node) -> str:
        return ", ".join(f"i{axis}" for axis in self.axes[node]) or "0"

    def body(self) -> list[str]:
        """The statements for one element."""
        local = {x: f"{self.names[x]}[{self.index(x)}]" if self.axes[x] else self.names[x] for x in self.inputs}
        lines = []
        for number, node in enumerate(self.loop.nodes):
            if node.op is SUM:
                lines.append(self.add_to(node, local[node.inputs[0]]))
                continue
            local[node] = f"v{number}"
            lines.append(f"v{number} = {_expression(node, [local[x] for x in node.inputs])}  # {node.op.name}")
            if node in self.names:
                lines.append(f"{self.names[node]}[{self.index(node)}] = v{number}")
        return lines


def _expression(node: Node, operands: list[str]) -> str:
    """Every operand is cast, because Numba would make `x * 2` a float64 even for a float32 `x`."""
    dtype = _type_name(operand_dtype(node))
    for position, source in enumerate(node.inputs):
        if (source.weak or _type_name(source.dtype) != dtype) and not (node.op is WHERE and position == 0):
            operands[position] = f"{dtype}({operands[position]})"
    template = node.op.expression(node) if isinstance(node.op, Elementwise) else None
    text = (template or "{0}").format(*operands, dtype=dtype, zero=f"{dtype}(0)", one=f"{dtype}(1)")
    return f"{_type_name(node.dtype)}({text})"


def _type_name(dtype: np.dtype) -> str:
    return "bool_" if dtype.kind == "b" else dtype.name


def _merge_axes(loop: Loop) -> tuple[list[int], dict[Node, list[int]]]:
    """The loop's sizes, and the axes that each array runs along. Neighbours that all arrays treat alike become one."""
    shapes = {node: (1,) * (len(loop.shape) - node.ndim) + node.shape for node in loop.inputs + loop.outputs}
    shapes |= {node: kept_shape(loop.shape, node.params["axis"]) for node in loop.outputs if node.op is SUM}
    sizes: list[int] = []
    axes: dict[Node, list[int]] = {node: [] for node in shapes}
    real = [axis for axis, size in enumerate(loop.shape) if size > 1]
    for users, run in itertools.groupby(real, lambda axis: [node for node in shapes if shapes[node][axis] > 1]):
        for node in users:
            axes[node].append(len(sizes))
        sizes.append(math.prod(loop.shape[axis] for axis in run))
    return sizes or [1], axes


def imports(lines: list[str], functions_from: str) -> list[str]:
    """The import lines for the casts and functions that `lines` call. `math` and NumPy agree on their names."""
    called = set(re.findall(r"(?<![\w.])(\w+)\(", "\n".join(lines))) - {"kernel", "range"}
    modules: dict[str, list[str]] = {}
    for name in sorted(called):
        modules.setdefault(functions_from if hasattr(math, name) else "numpy", []).append(name)
    return [f"from {module} import {', '.join(names)}" for module, names in sorted(modules.items())]


def indent(lines: list[str], levels: int = 1) -> list[str]:
    return ["    " * levels + line for line in lines]


@functools.lru_cache(maxsize=1024)
def load(source: str) -> Callable[..., None]:
    """The function `kernel` that `source` defines. Numba compiles it when it is first called."""
    file = f"<kernel {abs(hash(source)):x}>"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    namespace: dict[str, Any] = {"__name__": "gradwalk.kernel"}
    exec(compile(source, file, "exec"), namespace)
    return namespace["kernel"]
