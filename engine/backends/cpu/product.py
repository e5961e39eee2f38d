"""Matrix products on the CPU. Small ones run faster in a kernel of our own than BLAS can be called."""

from __future__ import annotations

import math

import numpy as np

from gradwalk.engine.backends.cpu import threads
from gradwalk.engine.backends.cpu.compiling import as_kernel
from gradwalk.engine.backends.cpu.product_kernel import STRIP, multiply
from gradwalk.engine.backends.cpu.routine import Operand, Routine, Rows, known, module, rows_along
from gradwalk.engine.backends.cpu.vectors import REGISTER
from gradwalk.engine.backends.emitter import Emitter
from gradwalk.engine.backends.memory_ops import PRODUCT, STORE, behind, layout
from gradwalk.engine.core.node import Node
from gradwalk.engine.ops.linalg import MATMUL
from gradwalk.engine.ops.reductions import SUM

LARGEST_PRODUCT = 2**25  # Multiplications in one matrix product. Beyond this NumPy's BLAS is faster.
LARGEST_BESIDE_BLAS = 2**19  # Our kernel then has one thread, and BLAS has them all.
BLOCKS = [(6, 2), (4, 2), (4, 3), (8, 1), (2, 4), (1, 8)]  # Rows, and registers in each, that 16 registers can hold.
LEAST_ROWS, MANY_ROWS = 8, 96  # In a tile, which reads all of `b`. The second holds if that is large.
LARGE_WEIGHT = 30_000  # Elements.


def multiplications(node: Node) -> int:
    """How large a job a product would be for BLAS. One with a vector is better fused with what is around it."""
    if node.op is not MATMUL or node.dtype.kind != "f":
        return 0
    a, b = node.inputs
    return math.prod(a.shape[-2:]) * b.shape[-1] if min(a.ndim, b.ndim, *node.shape[-2:]) > 1 else 0


def lower_product(emit: Emitter, node: Node, largest: int) -> Node | None:
    """Rewrite a product as one of equal stacks of matrices, with the rows of the second lying in memory."""
    if node.dtype.kind != "f" or multiplications(node) > largest:
        return None
    a, b = node.inputs
    m, k, n = a.shape[-2] if a.ndim > 1 else 1, a.shape[-1], b.shape[-1] if b.ndim > 1 else 1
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
            terms = emit.apply(np.multiply, a, turned_b)
            total = emit.apply(SUM, terms, axis=(terms.ndim - 1,), keepdims=True)
            return total if n == 1 else emit.transposed(total)
        # One of the two must be copied. A small weight is copied once for all the turns of a loop.
        if (behind(b).inputs or b.size > LARGE_WEIGHT) and 2 * (a.size + a.size // k * n) < b.size:
            return emit.transposed(_product(emit, turned_b, emit.node(STORE, [turned_a], turned_a.shape, a.dtype)))
        b = emit.node(STORE, [b], b.shape, b.dtype)
    stack = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    operands = emit.broadcast(a, (*stack, m, k)), emit.broadcast(b, (*stack, k, n))
    return emit.node(PRODUCT, operands, (*stack, m, n), a.dtype)


def _has_rows(x: Node) -> bool:
    return layout(x).step(x.ndim - 1) == 1


class MatrixProduct(Routine):
    """A stack of products. Its rows are those of the result, or else those of `b`.

    The second suits a weight's gradient, which is a long sum over the batch.
    """

    def __init__(self, node: Node) -> None:
        a, b = node.inputs
        *stack, m, n = node.shape
        k, left, right, item = a.shape[-1], layout(a), layout(b), node.dtype.itemsize
        steps = left.step(a.ndim - 2), left.step(a.ndim - 1), right.step(b.ndim - 2)
        self.cost = node.size * k * item / REGISTER / 1.5

        most_sums = min(k // (2 * LEAST_ROWS), k * (m + n) // (m * n))  # Together they are no larger than a and b.
        splits_sum = node.size == m * n and steps[0] < steps[1] and most_sums >= 4
        if splits_sum:
            self.size, self.most_tiles = k, most_sums
            rows = [_rows(a, a.ndim - 1), _rows(b, b.ndim - 2), None]
        else:
            outer = next((axis for axis, size in enumerate(node.shape[:-1]) if size > 1), 0)
            self.size, self.most_tiles = node.shape[outer], max(node.size // n // LEAST_ROWS, 1)
            if k * n > LARGE_WEIGHT:
                self.most_tiles = min(self.most_tiles, max(node.size // n // min(m, MANY_ROWS), threads.COUNT))
            rows = [_rows(a, outer), _rows(b, outer) if outer < len(stack) else None, _rows(node, outer)]

        height, width = _best_block(m, n, REGISTER // item)
        self._source = module([f'multiply_strip(start, stop, operands, "{node.dtype}", {height}, {width})'])
        scale, depth = node.size // n // self.size, min(STRIP // (width * item), 256)
        sizes = [m, k, n * item, *(step * item for step in steps), splits_sum, scale, depth, width * item]
        starts = np.empty((*stack, 2), np.intp)
        for side, where in enumerate([left, right]):
            grids = enumerate(np.indices(stack, sparse=True))
            starts[..., side] = sum((where.step(axis) * grid for axis, grid in grids), where.start) * item
        result = Operand(node, rows[2], is_written=True, is_partial=splits_sum)
        self.operands = [Operand(behind(a), rows[0]), Operand(behind(b), rows[1]), result, known(sizes), known(starts)]

    def source(self, rows: int) -> str:
        """The kernel for one strip. The loops around it are the same for all products."""
        return self._source

    def compile(self, rows: int) -> list[int]:
        return [as_kernel(multiply), *super().compile(rows)]


def _best_block(m: int, n: int, per_register: int) -> tuple[int, int]:
    """The height and width of the block that covers an m × n result with the least work."""

    def cycles(block: tuple[int, int]) -> float:
        height, registers = block[0], math.ceil(block[1] / per_register)
        # Multiplying, loading, or waiting for the last sum: whichever takes longest.
        return math.ceil(m / height) * math.ceil(n / block[1]) * max(height * registers, height + registers, 9)

    return min([(height, min(registers * per_register, n)) for height, registers in BLOCKS], key=cycles)


def _rows(x: Node, axis: int) -> Rows:
    return rows_along(layout(x), x.shape, axis)
