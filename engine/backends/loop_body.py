"""The statements for one turn of a loop, which the CPU and CUDA kernels share.

The text holds only generated names and numbers, never anything that the user wrote.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gradwalk.engine.backends.addressing import (
    Bound,
    Element,
    Position,
    broadcast,
    in_memory_order,
    in_order,
    substitute,
)
from gradwalk.engine.backends.fusion import REDUCTIONS, Loop, inside_padding, operand_dtype, operands, taken_in
from gradwalk.engine.backends.kernel_text import cast, type_name
from gradwalk.engine.backends.memory_ops import PAD, UPDATE, How, region
from gradwalk.engine.core.builtin_ops import CONSTANT
from gradwalk.engine.core.node import Node
from gradwalk.engine.core.op import Elementwise, Op
from gradwalk.engine.ops.elementwise import WHERE
from gradwalk.engine.ops.reductions import SUM, kept_shape

PLAIN_ARITHMETIC = re.compile(r"(\{\w+\}|[-+*/ ])+")


class Address(NamedTuple):
    """An element in the memory of `array`, when that is taken to have `shape`."""

    array: Node
    shape: tuple[int, ...]
    at: tuple[Position, ...]
    bounds: tuple[Bound, ...] = ()  # Outside these it must not be read.


class Statement(NamedTuple):
    """`name = template.format(*operands)`."""

    name: str
    template: str
    operands: tuple[str, ...]
    node: Node
    bounds: tuple[Bound, ...] = ()  # Outside these the value is 0.


class Write(NamedTuple):
    """A value that is stored, or combined with what is there by a reduction."""

    address: Address
    value: str
    combine: Op | None = None


class Body:
    """Loads, then statements, then writes. An update's memory is counted from the first place that it writes to."""

    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self.loads: dict[Address, str] = {}
        self.statements: list[Statement] = []
        self.writes: list[Write] = []
        self._names: dict[Element, str] = {}
        stored = set(loop.outputs)
        for element in reversed(loop.elements):
            node, values = element.node, tuple(map(self._value, operands(element)))
            if taken_in(node) is not node:
                self.writes.append(_write(node, values[0]))
                continue
            name = self._names[element] = f"v{len(self.statements)}"
            if node.op is PAD:
                self.statements.append(Statement(name, cast("{0}", node.dtype), values, node, inside_padding(element)))
            else:
                self.statements.append(Statement(name, _template(node), values, node))
            if node in stored and element == in_order(node):
                self.writes.append(Write(Address(node, node.shape, element.at), name))
        self.inputs = list(dict.fromkeys(address.array for address in self.loads))
        self.outputs = [write.address.array for write in self.writes]
        self.names = {node: f"in{i}" for i, node in enumerate(self.inputs)}
        self.names |= {node: f"out{i}" for i, node in enumerate(self.outputs)}
        self.bounds = [b for x in self.loads for b in x.bounds] + [b for x in self.statements for b in x.bounds]
        self._merge_axes()

    def _value(self, element: Element) -> str:
        node = element.node
        if node.op is CONSTANT:
            number = repr(float(node.value) if node.weak else node.value.item())
            return cast(number, node.dtype) if not node.weak else f"({number})" if number[0] == "-" else number
        address = Address(node, node.shape, element.at, element.bounds)
        return self._names.get(element) or self.loads.setdefault(address, f"x{len(self.loads)}")

    def _merge_axes(self) -> None:
        """Merge each two axes that every position runs through as through one."""
        addresses = [*self.loads, *(write.address for write in self.writes)]
        positions = [*(in_memory_order(x.at, x.shape) for x in addresses), *(bound.position for bound in self.bounds)]
        self.sizes: list[int] = []
        self._counters: dict[int, int] = {}  # From the last of a run of merged axes, to its counter.
        for axis, size in enumerate(self.loop.shape):
            if axis and all(x.step(axis - 1) == x.step(axis) * size for x in positions):
                self.sizes[-1] *= size
                del self._counters[axis - 1]
            else:
                self.sizes.append(size)
            self._counters[axis] = len(self.sizes) - 1
        self.sizes = self.sizes or [1]

    def merged(self, position: Position) -> Position:
        """`position` in terms of the kernel's counters, which are fewer than the loop's axes."""
        steps = [(self._counters[axis], step) for axis, step in position.steps if axis in self._counters]
        return Position(tuple(steps), position.start)

    def merged_bounds(self, bounds: Iterable[Bound]) -> list[Bound]:
        return [Bound(self.merged(position), size) for position, size in bounds]

    def index(self, address: Address) -> Position:
        return self.merged(in_memory_order(address.at, address.shape))

    def first_row(self, address: Address) -> tuple[int, int]:
        """The lowest and the highest place that `address` reaches while the outermost counter is 0."""
        outer = min(self._counters, default=0)
        sizes = [1 if axis <= outer else size for axis, size in enumerate(self.loop.shape)]
        low = high = 0
        for position, size in zip(address.at, address.shape, strict=True):
            first, last = position.reach(sizes)
            if all(axis > outer for axis, _ in position.steps):  # The bounds keep it inside the array.
                first, last = max(first, 0), min(last, size - 1)
            low, high = low * size + first, high * size + last
        return low, high


def _write(node: Node, value: str) -> Write:
    at = in_order(taken_in(node)).at
    if node.op in REDUCTIONS:
        shape = kept_shape(node.inputs[0].shape, node.params["axis"])
        return Write(Address(node, shape, broadcast(at, shape)), value, node.op)
    assert node.op is UPDATE
    (low, high), where = region(node), in_memory_order(substitute(node.params["at"], at), node.shape)
    address = Address(node, (high - low + 1,), (where.shifted(-low),))
    return Write(address, value, SUM if node.params["how"] is How.ADD else None)


def _template(node: Node) -> str:
    """The expression for one element of `node`. Operands are cast, as Numba makes `x * 2` a float64 for any `x`."""
    assert isinstance(node.op, Elementwise)
    dtype, expression = operand_dtype(node), node.op.expression(node) or ""
    inputs = []
    for position, source in enumerate(node.inputs):
        is_ready = (source.dtype == dtype and not source.weak) or (node.op is WHERE and position == 0)
        inputs.append(f"{{{position}}}" if is_ready else cast(f"{{{position}}}", dtype))
    name = type_name(np.dtype(np.float32) if dtype == np.float16 else dtype)
    text = expression.format(*inputs, dtype=name, zero=f"{name}(0)", one=f"{name}(1)")
    keeps_dtype = node.dtype in (np.float32, np.float64) and PLAIN_ARITHMETIC.fullmatch(expression)
    return text if keeps_dtype else cast(text, node.dtype)
