"""A kernel for the CPU, with what must be known of it to split its work into tiles."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numba import config

from gradwalk.engine.arrays import Shape
from gradwalk.engine.backends.addressing import Position
from gradwalk.engine.backends.cpu import vectors
from gradwalk.engine.backends.cpu.compiling import compiled
from gradwalk.engine.backends.kernel_text import imports, indent
from gradwalk.engine.backends.simplify import CAPTURED
from gradwalk.engine.core.node import Node

OURS = {
    "vectors": [*vectors.FUNCTIONS, "spread", "each", "any_lane", "sum_of_lanes", "max_of_lanes", "min_of_lanes"],
    "vector_memory": ["load", "store", "inside"],
    "pointers": ["pointer", "fill"],
    "product_kernel": ["multiply_strip"],
}
# Where a kernel imports each name from.
HOMES = {name: f"{__package__}.{home}" for home, names in OURS.items() for name in names} | {"carray": "numba"}


class Rows(NamedTuple):
    """Row `i` of a kernel's work touches an array only from `i × stride + low` to `i × stride + high`."""

    stride: int
    low: int
    high: int


class Operand(NamedTuple):
    """An array that a kernel reads or writes."""

    node: Node
    rows: Rows | None = None
    is_written: bool = False
    is_partial: bool = False  # A reduction over the rows. Each tile writes one of its own, and those are merged.


class Routine:
    """The source of a function `kernel(start, stop, operands)`, which does rows `start` to `stop` of some work."""

    operands: list[Operand]
    size: int = 1  # How many rows there are.
    cost: float = 0  # Roughly how many cycles they take together.
    fewest_tiles: int = 1  # With fewer, a sum over the rows would drift.
    most_tiles: int = 2**62
    may_give_up = False  # Whether it may raise on values for which NumPy has an answer.

    def source(self, rows: int) -> str:
        """The source for calls that each do at least this many rows, and at most twice as many."""
        raise NotImplementedError

    def compile(self, rows: int) -> list[int]:
        """The address to call, and then those of any other kernels that it takes as its last operands."""
        return [compiled(self.source(rows))]


def rows_along(where: Position, shape: Shape, axis: int) -> Rows:
    """The memory that each row touches, if the rows lie along `axis` of an array that is laid out as `where` says."""
    return Rows(where.step(axis), *where.reach([*shape[:axis], 1, *shape[axis + 1 :]]))


def known(values: Any, dtype: Any = np.intp) -> Operand:
    """A table that a kernel reads."""
    array = np.array(values, dtype)
    return Operand(Node(CAPTURED, (), {}, array.shape, array.dtype, array))


def in_memory(dtype: np.dtype) -> str:
    return "uint8" if dtype.kind == "b" else dtype.name  # A boolean takes a byte.


def declarations(names: Iterable[str], operands: list[Operand], can_check: bool = True) -> list[str]:
    """The lines that give each operand its name."""
    lines = []
    for position, (name, operand) in enumerate(zip(names, operands, strict=True)):
        memory = f'pointer(operands, {position}, "{in_memory(operand.node.dtype)}")'
        is_checked = can_check and config.BOUNDSCHECK  # Numba checks the bounds of an array, but not of a pointer.
        lines.append(f"{name} = carray({memory}, {operand.node.size})" if is_checked else f"{name} = {memory}")
    return lines


def module(lines: list[str]) -> str:
    """The source of the kernel with this body, and its imports."""
    return "\n".join([*imports(lines, HOMES.get), "", "", "def kernel(start, stop, operands):", *indent(lines), ""])
