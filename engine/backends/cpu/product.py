"""Matrix products on the CPU. Small ones run faster in a kernel of our own than BLAS can be called."""

from __future__ import annotations

import math

import numpy as np

from gradwalk.engine.backends.cpu import threads
from gradwalk.engine.backends.cpu.routine import Operand, Routine, Rows, declarations, known, module, rows_along
from gradwalk.engine.backends.cpu.vectors import REGISTER
from gradwalk.engine.backends.emitter import Emitter
from gradwalk.engine.backends.fusion import Abilities
from gradwalk.engine.backends.memory_ops import STORE, behind, layout
from gradwalk.engine.core.node import Node
from gradwalk.engine.ops.linalg import MATMUL
from gradwalk.engine.ops.reductions import SUM

LARGEST_PRODUCT = 2**26  # Multiplications in one matrix product. Beyond this NumPy's BLAS is faster.
STRIP = 16_384  # Bytes. So much of `b` stays in the fastest cache.
BLOCKS = [(6, 2), (4, 2), (4, 3), (8, 1), (2, 4), (1, 8)]  # Rows, and registers in each, that 16 registers can hold.
LEAST_ROWS, MANY_ROWS = 8, 96  # In a tile, which reads all of `b`. The second holds if that is large.
LARGE_WEIGHT = 30_000  # Elements.

LINES = """\
m, k, n, a_row, a_column, b_row, splits_sum = sizes[0], sizes[1], sizes[2], sizes[3], sizes[4], sizes[5], sizes[6]
first, last = (start, stop) if splits_sum else (0, k)
row, stop = (0, m) if splits_sum else (start * sizes[7], stop * sizes[7])
strip = on_stack(b, {room})
while row < stop:
    matrix = row // m
    top, bottom = row - matrix * m, min(stop - matrix * m, m)
    for turn in range(0, n, {width}):
        j = min(turn, n - {width})
        for p in range(first, last, {depth}):
            depth, right = min(last - p, {depth}), (b, starts[2 * matrix + 1] + p * b_row + j, b_row)
            if bottom - top > 16 and depth * b_row > {far}:  # Rows that lie far apart would evict each other.
                for q in range(depth):
                    store(strip, q * {width}, load(b, right[1] + q * b_row, {width}))
                right = strip, 0, {width}
            for i in range(top, bottom, {height}):
                left = a, starts[2 * matrix] + i * a_row + p * a_column, a_row, a_column
                result = out, (matrix * m + i) * n + j, n
                multiply_block(left, right, result, (bottom - i, depth), p > first, {height}, {width})
    row = (matrix + 1) * m"""


def lower_product(emit: Emitter, node: Node) -> Node | None:
    """Rewrite a product as one of equal stacks of matrices, with the rows of the second lying in memory."""
    if node.dtype.kind != "f":
        return None
    a, b = node.inputs
    m, k, n = a.shape[-2] if a.ndim > 1 else 1, a.shape[-1], b.shape[-1] if b.ndim > 1 else 1
    if m * k * n > LARGEST_PRODUCT and min(m, n) > 1:
        return None
    a = emit.reshape(emit.cast(a, node.dtype), (*a.shape[:-2], m, k))
    b = emit.reshape(emit.cast(b, node.dtype), (*b.shape[:-2], k, n))
    if b.ndim == 2 and a is behind(a):  # One tall matrix in place of a stack.
        a = emit.reshape(a, (a.size // k, k))
    return emit.reshape(_product(emit, a, b), node.shape)


def _product(emit: Emitter, a: Node, b: Node) -> Node:
    (m, k), n = a.shape[-2:], b.shape[-1]
    if k == 1:
        return emit.apply(np.multiply, a, b)
    if n == 1 or not _has_rows(b):
        turned_a, turned_b = emit.transposed(a), emit.transposed(b)
        if m > 1 and _has_rows(turned_a):
            return emit.transposed(_product(emit, turned_b, turned_a))
        if min(m, n) == 1:  # Each element is a sum along a row, which fuses with what is around it.
            total = emit.apply(
                SUM, terms := emit.apply(np.multiply, a, turned_b), axis=(terms.ndim - 1,), keepdims=True
            )
            return total if n == 1 else emit.transposed(total)
        # One of the two must be copied. A small weight is copied once for all the turns of a loop.
        if (behind(b).inputs or b.size > LARGE_WEIGHT) and 2 * (a.size + a.size // k * n) < b.size:
            return emit.transposed(_product(emit, turned_b, emit.node(STORE, [turned_a], turned_a.shape, a.dtype)))
        b = emit.node(STORE, [b], b.shape, b.dtype)
    stack = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    return emit.apply(MATMUL, emit.broadcast(a, (*stack, m, k)), emit.broadcast(b, (*stack, k, n)))


def _has_rows(x: Node) -> bool:
    return layout(x).step(x.ndim - 1) == 1


def is_lowered(node: Node, abilities: Abilities) -> bool:
    """Whether `lower_product` made this node, and did not leave it to NumPy."""
    if node.op is not MATMUL or node.dtype.kind != "f" or not abilities.hold(node):
        return False
    return math.prod(node.shape[-2:]) * node.inputs[0].shape[-1] <= LARGEST_PRODUCT and _has_rows(node.inputs[1])


class MatrixProduct(Routine):
    """A stack of products. The sizes are read from a table, so that few kernels serve all shapes.

    Its rows are those of the result, or else those of `b`: a weight's gradient is a long sum over the batch.
    """

    def __init__(self, node: Node) -> None:
        a, b = node.inputs
        *stack, m, n = node.shape
        k, left, right = a.shape[-1], layout(a), layout(b)
        a_row, a_column, b_row = left.step(a.ndim - 2), left.step(a.ndim - 1), right.step(b.ndim - 2)
        grids = np.indices(stack, sparse=True)
        starts = np.empty((*stack, 2), np.intp)
        for side, where in enumerate([left, right]):
            starts[..., side] = sum((where.step(axis) * grid for axis, grid in enumerate(grids)), where.start)

        most_sums = min(k // (2 * LEAST_ROWS), k * (m + n) // (m * n))  # Together they are no larger than a and b.
        self.splits_sum = node.size == m * n and a_row < a_column and most_sums >= 4
        self.dtype, self.m, self.n = node.dtype, m, n
        self.cost = node.size * k * node.dtype.itemsize / REGISTER / 1.5
        outer = next((axis for axis, size in enumerate(node.shape) if size > 1), 0)
        if self.splits_sum:
            self.size, self.most_tiles = k, most_sums
            rows = [_rows(a, a.ndim - 1), _rows(b, b.ndim - 2), None]
        else:
            self.size, self.most_tiles = (
                node.shape[outer] if outer < node.ndim - 1 else 1,
                max(node.size // n // LEAST_ROWS, 1),
            )
            if k * n > LARGE_WEIGHT:
                self.most_tiles = min(self.most_tiles, max(node.size // n // min(m, MANY_ROWS), threads.COUNT))
            rows = [_rows(a, outer), _rows(b, outer) if outer < len(stack) else None, _rows(node, outer)]
        self.scale = 1 if self.splits_sum else node.size // n // self.size
        self.operands = [Operand(behind(a), rows[0]), Operand(behind(b), rows[1])]
        self.operands.append(Operand(node, rows[2], is_written=True, is_partial=self.splits_sum))
        self.operands += [known([m, k, n, a_row, a_column, b_row, self.splits_sum, self.scale]), known(starts)]

    def source(self, rows: int) -> str:
        m = self.m if self.splits_sum else min(self.m, rows * self.scale)
        per_register = REGISTER // self.dtype.itemsize

        def cycles(block: tuple[int, int]) -> float:
            height, registers = block[0], math.ceil(block[1] / per_register)
            return math.ceil(m / height) * math.ceil(self.n / block[1]) * max(height * registers, height + registers, 9)

        blocks = [(height, min(registers * per_register, self.n)) for height, registers in BLOCKS]
        height, width = min(blocks, key=cycles)
        lines = declarations(["a", "b", "out", "sizes", "starts"], self.operands, can_check=False)
        room = STRIP // self.dtype.itemsize
        text = LINES.format(height=height, width=width, depth=min(room // width, 256), room=room, far=2 * room)
        return module([*lines, *text.splitlines()])


def _rows(x: Node, axis: int) -> Rows:
    return rows_along(layout(x), x.shape, axis)
