"""A fused loop as a routine for the CPU."""

from __future__ import annotations

import math

import numpy as np

from gradwalk.engine.backends.cpu.lanes import choose_axis
from gradwalk.engine.backends.cpu.loops import LoopNest
from gradwalk.engine.backends.cpu.routine import Operand, Routine, Rows, declarations, module
from gradwalk.engine.backends.emitter import Emitter
from gradwalk.engine.backends.loop_body import Address, Body
from gradwalk.engine.backends.memory_ops import UPDATE
from gradwalk.engine.backends.widening import sum_in_float64
from gradwalk.engine.core.node import Node
from gradwalk.engine.ops.reductions import SUM

MOST_ADDITIONS = 1024  # To one float32 in memory.
TERMS_PER_PARTIAL = 16  # With fewer, merging the tiles' sums would cost as much as making them.


def widen_if_long(emit: Emitter, node: Node) -> Node | None:
    """Lower a sum. Along the first axis the tiles keep it from drifting, and along the last the registers do."""
    shape = node.inputs[0].shape
    middle = [axis for axis, size in enumerate(shape) if size > 1][1:-1]
    is_long = math.prod(shape[axis] for axis in middle if axis in node.params["axis"]) > MOST_ADDITIONS
    return sum_in_float64(emit, node) if is_long else None


class CpuKernel(Routine):
    """One fused loop. Its rows are the turns of its outermost loop."""

    def __init__(self, body: Body) -> None:
        self.body, self.size = body, body.sizes[0]
        self.cost = self.size * choose_axis(body, self.size)[1]
        self.operands = [Operand(x, self._rows([a for a in body.loads if a.array is x])) for x in body.inputs]
        for address, _, combine in body.writes:
            node, index, rows = address.array, body.index(address), self._rows([address])
            assert rows
            is_partial = node.op is not UPDATE and not rows.stride
            self.operands.append(Operand(node, rows, is_written=True, is_partial=is_partial))
            if is_partial:
                self.most_tiles = min(self.most_tiles, max(body.loop.size // node.size // TERMS_PER_PARTIAL, 1))
                if combine is SUM and node.dtype == np.float32:
                    additions = math.prod(n for c, n in enumerate(body.sizes[:-1]) if not index.step(c))
                    self.fewest_tiles = max(self.fewest_tiles, min(math.ceil(additions / MOST_ADDITIONS), self.size))

    def _rows(self, addresses: list[Address]) -> Rows | None:
        strides = {self.body.index(address).step(0) for address in addresses}
        lows, highs = zip(*map(self.body.first_row, addresses), strict=True)
        return Rows(strides.pop(), min(lows), max(highs)) if len(strides) == 1 else None

    def source(self, rows: int) -> str:
        nest = LoopNest(self.body, choose_axis(self.body, rows)[0], rows)
        return module([*declarations(self.body.names.values(), self.operands), *nest.lines()])
