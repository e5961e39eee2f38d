"""The routines that are not fused loops or products: index arrays, running sums, and merging the sums of tiles."""

from __future__ import annotations

import math

from gradwalk.engine.backends.addressing import Position, weighted_sum
from gradwalk.engine.backends.cpu.loops import COMBINE
from gradwalk.engine.backends.cpu.routine import Operand, Routine, Rows, declarations, known, module, rows_along
from gradwalk.engine.backends.cpu.vectors import REGISTER
from gradwalk.engine.backends.kernel_text import indent, spell
from gradwalk.engine.backends.memory_ops import UPDATE, behind, layout
from gradwalk.engine.core.node import Node
from gradwalk.engine.ops.reductions import SUM


class Lookup(Routine):
    """A read or an update at index arrays. Each index is checked. Its rows are those of what is read or written."""

    def __init__(self, node: Node) -> None:
        is_update = node.op is UPDATE
        indexed, dense = (node, node.inputs[1]) if is_update else (node.inputs[0], node)
        indices, shape, whole = node.inputs[1 + is_update :], dense.shape or (1,), layout(indexed)
        axes = [axis for axis, position in enumerate(node.params["at"]) if position is None]
        fixed = [position or Position() for position in node.params["at"]]
        start = weighted_sum([(position, whole.step(axis)) for axis, position in enumerate(fixed)], whole.start)
        reaches = [whole.step(axis) * (indexed.shape[axis] - 1) for axis in axes]
        stride, low, high = rows_along(start, shape, 0)
        rows = Rows(stride, low + sum(min(x, 0) for x in reaches), high + sum(max(x, 0) for x in reaches))

        self.size, self.cost = (
            shape[0],
            dense.size * (0.3 if layout(dense).step(len(shape) - 1) == start.step(len(shape) - 1) else 4),
        )
        self.operands = [Operand(behind(indexed), rows, is_written=is_update)]
        self.operands += [
            Operand(behind(x), rows_along(layout(x), shape, 0), is_written=x is node) for x in (dense, *indices)
        ]

        inside: dict[int, list[str]] = {counter: [] for counter in range(-1, len(shape))}
        for number, (index, axis) in enumerate(zip(indices, axes, strict=True)):
            name, size = f"at{number}", indexed.shape[axis]
            inside[max((counter for counter, _ in layout(index).steps), default=-1)] += [
                f"{name} = int64(index{number}[{spell(layout(index))}])",
                f"if not {-size if index.dtype.kind == 'i' else 0} <= {name} < {size}:",
                "    raise IndexError()",
                f"{name} = {whole.step(axis)} * ({name} + {size} * ({name} < 0))",
            ]
        place = f"indexed[{' + '.join([spell(start), *(f'at{number}' for number in range(len(axes)))])}]"
        value = f"dense[{spell(layout(dense))}]"
        lines = [f"{place} {'+=' if node.params['adds'] else '='} {value}" if is_update else f"{value} = {place}"]
        for counter in reversed(range(len(shape))):
            lines = [
                f"for i{counter} in range({shape[counter] if counter else 'start, stop'}):",
                *indent(inside[counter] + lines),
            ]
        names = ["indexed", "dense", *(f"index{number}" for number in range(len(axes)))]
        self._source = module([*declarations(names, self.operands), *inside[-1], *lines])

    def source(self, rows: int) -> str:
        return self._source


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
        width = REGISTER // 2 if rows >= REGISTER // 2 else 1
        lines = [
            f"for turn in range(start, stop, {width}):",
            f"    i = min(turn, stop - {width})",
            f"    total = float64(load(parts, i, {width}))",
            "    for tile in range(1, sizes[0]):",
            f"        total = {self.combine.format('total', f'load(parts, tile * sizes[1] + i, {width})')}",
            "    store(out, i, total)",
        ]
        return module([*declarations(["parts", "out", "sizes"], self.operands, can_check=False), *lines])
