"""The routines that are not fused loops or products: index arrays, running sums, and merging the sums of tiles."""

from __future__ import annotations

import math

from numba import config

from gradwalk.engine.backends.addressing import weighted_sum
from gradwalk.engine.backends.cpu.loops import COMBINE
from gradwalk.engine.backends.cpu.routine import Operand, Routine, Rows, declarations, known, module, rows_along
from gradwalk.engine.backends.cpu.vectors import REGISTER
from gradwalk.engine.backends.kernel_text import indent, spell
from gradwalk.engine.backends.memory_ops import How, behind, layout
from gradwalk.engine.core.node import Node
from gradwalk.engine.ops.reductions import SUM

WIDTH = REGISTER // 2  # Lanes: two registers of float32.


class Lookup(Routine):
    """A read or an update at index arrays. Its rows are those of the dense side: the result, or the values."""

    def __init__(self, node: Node) -> None:
        self.how = node.params.get("how")  # None for a read.
        self.indexed, dense = (node, node.inputs[1]) if self.how else (node.inputs[0], node)
        self.shape, self.dense, whole = dense.shape or (1,), layout(dense), layout(self.indexed)
        arrays, at = node.inputs[2 if self.how else 1 :], node.params["at"]
        self.indices = dict(zip([axis for axis, position in enumerate(at) if position is None], arrays, strict=True))
        self.fixed = weighted_sum([(x, whole.step(axis)) for axis, x in enumerate(at) if x is not None], whole.start)

        last = len(self.shape) - 1
        is_chosen_whole = last > 0 and not any(layout(index).step(last) for index in arrays)
        self.moves_rows = is_chosen_whole and self.dense.step(last) == self.fixed.step(last) == 1
        self.size, self.cost = self.shape[0], dense.size * (0.5 if self.moves_rows else 4)
        stride, low, high = rows_along(self.fixed, self.shape, 0)
        reaches = [whole.step(axis) * (self.indexed.shape[axis] - 1) for axis in self.indices]
        rows = Rows(stride, low + sum(x for x in reaches if x < 0), high + sum(x for x in reaches if x > 0))
        self.operands = [Operand(behind(self.indexed), rows, is_written=bool(self.how))]
        self.operands += [Operand(behind(x), rows_along(layout(x), self.shape, 0), x is node) for x in (dense, *arrays)]

    def source(self, rows: int) -> str:
        checks: dict[int, list[str]] = {counter: [] for counter in range(-1, len(self.shape))}
        for axis, index in self.indices.items():
            name, size, where = f"at{axis}", self.indexed.shape[axis], layout(index)
            checks[max((counter for counter, _ in where.steps), default=-1)] += [
                f"{name} = int64(index{axis}[{spell(where)}])",
                f"if not {-size if index.dtype.kind == 'i' else 0} <= {name} < {size}:",
                "    raise IndexError",
                f"{name} = {layout(self.indexed).step(axis)} * ({name} + {size} * ({name} < 0))",
            ]
        lines = self._innermost(checks[len(self.shape) - 1])
        for counter in reversed(range(len(self.shape) - 1)):
            lines = [self._loop(counter), *indent(checks[counter] + lines)]
        names = ["indexed", "dense", *(f"index{axis}" for axis in self.indices)]
        return module([*declarations(names, self.operands), *checks[-1], *lines])

    def _loop(self, counter: int) -> str:
        return f"for i{counter} in range({self.shape[counter] if counter else 'start, stop'}):"

    def _innermost(self, checks: list[str]) -> list[str]:
        there, here = " + ".join([spell(self.fixed), *(f"at{axis}" for axis in self.indices)]), spell(self.dense)
        source, target = [("dense", here), ("indexed", there)][:: 1 if self.how else -1]
        last, size = len(self.shape) - 1, self.shape[-1]

        def move(width: int) -> str:
            earlier = f"load({', '.join(target)}, {width}) + " if self.how is How.ADD else ""
            return f"store({', '.join(target)}, {earlier}load({', '.join(source)}, {width}))"

        if not self.moves_rows or config.BOUNDSCHECK:
            line = "{}[{}] {} {}[{}]".format(*target, "+=" if self.how is How.ADD else "=", *source)
            return [self._loop(last), *indent([*checks, line])]
        whole = size - size % WIDTH
        lines = [f"for i{last} in range(0, {whole}, {WIDTH}):", f"    {move(WIDTH)}"] if whole else []
        return [*lines, f"i{last} = {whole}", move(size - whole)] if whole < size else lines


class Cumsum(Routine):
    """A running sum along one axis. Its rows are the positions on the axes before that."""

    def __init__(self, node: Node) -> None:
        axis = node.params["axis"]
        self.size, self.cost = math.prod(node.shape[:axis]), node.size * 2
        self.row, self.inner = node.size // self.size, math.prod(node.shape[axis + 1 :])
        rows = Rows(self.row, 0, self.row - 1)
        self.operands = [Operand(node.inputs[0], rows), Operand(node, rows, is_written=True)]

    def source(self, rows: int) -> str:
        row, inner = self.row, self.inner
        lines = [
            f"for first in range({row} * start, {row} * stop, {row}):",
            f"    for i in range(first, first + {inner}):",
            "        out[i] = x[i]",
            f"    for i in range(first + {inner}, first + {row}):",
            f"        out[i] = out[i - {inner}] + x[i]",
        ]
        return module([*declarations(["x", "out"], self.operands), *lines])


class Merge(Routine):
    """Combines the partial results of the tiles, in their order and in float64. Its rows are the result's elements."""

    def __init__(self, parts: Node, result: Node) -> None:
        tiles, self.size = parts.shape
        self.cost, self.combine = parts.size / 2, COMBINE.get(result.op, COMBINE[SUM])
        self.operands = [Operand(parts), Operand(result, Rows(1, 0, 0), is_written=True), known([tiles, self.size])]

    def source(self, rows: int) -> str:
        width = WIDTH if rows >= WIDTH else 1
        lines = [
            f"for turn in range(start, stop, {width}):",
            f"    i = smaller(turn, stop - {width})",
            f"    total = float64(load(parts, i, {width}))",
            "    for tile in range(1, sizes[0]):",
            f"        total = {self.combine.format('total', f'load(parts, tile * sizes[1] + i, {width})')}",
            "    store(out, i, total)",
        ]
        return module([*declarations(["parts", "out", "sizes"], self.operands, can_check=False), *lines])
