"""Make the nodes of a lowered graph."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from gradwalk.engine.arrays import Shape
from gradwalk.engine.backends import views
from gradwalk.engine.backends.addressing import Position, in_memory_order, own_axes, substitute
from gradwalk.engine.backends.fusion import Abilities
from gradwalk.engine.backends.memory_ops import ALIAS, STORE, VIEW, behind, layout
from gradwalk.engine.core.builtin_ops import CONSTANT
from gradwalk.engine.core.node import Node
from gradwalk.engine.core.op import UFUNCS, Op
from gradwalk.engine.ops.elementwise import ASTYPE
from gradwalk.engine.tracking.locations import Place


class Emitter:
    """Makes nodes, and hands out the same one when an equal one is asked for again."""

    def __init__(self, abilities: Abilities) -> None:
        self.abilities = abilities
        self.place: Place | None = None  # The user's line that new nodes stand for.
        self._made: dict[Hashable, Node] = {}

    def node(self, op: Op, inputs: Sequence[Node], shape: Shape, dtype: np.dtype, /, **params: Any) -> Node:
        inputs = self.operands(op, inputs)
        key = op, *inputs, shape, dtype, *params.values()
        if key not in self._made:
            self._made[key] = Node(op, inputs, params, shape, dtype, place=self.place)
        return self._made[key]

    def operands(self, op: Op, inputs: Sequence[Node]) -> tuple[Node, ...]:
        """`inputs`, in a form that the kernel for `op` can read."""
        return tuple(map(self.in_memory, inputs) if op in self.abilities.read_whole else inputs)

    def apply(self, op: Op | np.ufunc, *inputs: Node, **params: Any) -> Node:
        """A node whose shape and dtype the op works out."""
        op = UFUNCS[op] if isinstance(op, np.ufunc) else op
        return self.node(op, inputs, *op.result_type(inputs, params), **params)

    def number(self, value: Any, dtype: np.dtype) -> Node:
        with np.errstate(over="ignore"):
            number = dtype.type(value)
        return self._made.setdefault((dtype, number.tobytes()), Node(CONSTANT, (), {}, (), dtype, number))

    def cast(self, x: Node, dtype: np.dtype) -> Node:
        if x.op is CONSTANT:
            return self.number(x.value, dtype)
        return x if x.dtype == dtype and not x.weak else self.node(ASTYPE, [x], x.shape, dtype, dtype=dtype)

    def view(self, x: Node, at: Sequence[Position], shape: Shape) -> Node:
        """The elements of `x` at `at`. A view of a view is one view."""
        counters = own_axes(shape)
        at = substitute(tuple(at), counters)
        if x.op is VIEW:
            x, at = x.inputs[0], substitute(x.params["at"], at)
        if (x.shape, at) == (shape, counters) and not x.weak:
            return x
        return self.node(VIEW, [x], shape, x.dtype, at=at, shape=shape)

    def broadcast(self, x: Node, shape: Shape) -> Node:
        return x if x.shape == shape else self.view(x, views.of_broadcast(x.shape, shape), shape)

    def transposed(self, x: Node) -> Node:
        """`x` with its last two axes swapped."""
        axes = (*range(x.ndim - 2), x.ndim - 1, x.ndim - 2)
        return self.view(x, views.of_transpose(x.shape, axes), tuple(x.shape[axis] for axis in axes))

    def reshape(self, x: Node, shape: Shape) -> Node:
        if x.shape == shape and not x.weak:
            return x
        if behind(x).size == 1:
            return self.view(behind(x), [Position()] * behind(x).ndim, shape)
        at = views.of_reshape(x.shape, shape)
        return self._alias(self.in_memory(x), 0, shape) if at is None else self.view(x, at, shape)

    def in_memory(self, x: Node) -> Node:
        """`x` as a node whose elements lie in memory row by row. A view is copied, unless they already do."""
        if x.op is not VIEW:
            return x
        where, source = layout(x), x.inputs[0]
        if source.shape and where.steps == in_memory_order(own_axes(x.shape), x.shape).steps:
            return self._alias(source, where.start, x.shape)
        return self.node(STORE, [x], x.shape, x.dtype)

    def _alias(self, x: Node, start: int, shape: Shape) -> Node:
        if x.op is ALIAS:
            x, start = x.inputs[0], start + x.params["start"]
        return x if x.shape == shape else self.node(ALIAS, [x], shape, x.dtype, start=start, shape=shape)
