"""Gather ops into loops.

NumPy walks through memory once for each op. A fused loop reads each element once, and keeps what lies between in
registers. The pass works from the outputs back. Each loop asks for the elements that it needs, and a node is either
computed where it is asked for, or stored by a loop of its own.
"""

from __future__ import annotations

import collections
import dataclasses
import functools
import math
from collections.abc import Sequence

import numpy as np

from gradwalk.engine.arrays import Shape, no_elements
from gradwalk.engine.backends.addressing import Bound, Element, broadcast, in_order, loop_shape
from gradwalk.engine.backends.memory_ops import ALIAS, GATHER, PAD, STORE, TO_INDEX, UPDATE, How, behind, through_view
from gradwalk.engine.core.builtin_ops import CONSTANT
from gradwalk.engine.core.node import Node
from gradwalk.engine.core.op import Elementwise, Op
from gradwalk.engine.ops.reductions import MAX, MIN, SUM

LONGEST_LOOP = 200  # Compile time grows faster than the length of a kernel.
BOUNDS_CHECK = 5  # A check of bounds compiles as slowly as this many ops.
CHEAP, MOST_COPIES = 8, 4  # Up to this many simple ops are computed again, in this many places, and not stored.

REDUCTIONS = (SUM, MAX, MIN)
WRITERS = (*REDUCTIONS, UPDATE)  # Their loop runs over the values that they take in, and not over their own shape.
COMPARISONS = {"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"}
LOGIC = {"logical_and", "logical_or", "logical_xor", "logical_not", "bitwise_and", "bitwise_or", "invert", "where"}


@dataclasses.dataclass(frozen=True)
class Abilities:
    """What a backend's kernels can do."""

    floats: tuple[type, ...] = (np.float32, np.float64)
    reductions: tuple[Op, ...] = REDUCTIONS
    index_arrays: bool = True  # Whether a kernel can read and check them.
    read_whole: tuple[Op, ...] = ()  # The ops whose kernels cannot look through a view.

    def hold(self, node: Node) -> bool:
        """Whether a kernel can hold the node and its inputs."""
        arrays = (node, *node.inputs)
        return not node.weak and all(
            0 not in x.shape and (x.dtype.kind != "f" or x.dtype.type in self.floats) for x in arrays
        )


@dataclasses.dataclass(eq=False)
class Loop:
    """The elementwise ops, reductions and updates that one kernel computes, in one sweep over `shape`."""

    shape: Shape
    elements: dict[Element, None] = dataclasses.field(default_factory=dict)  # What one turn computes, last first.
    outputs: list[Node] = dataclasses.field(default_factory=list)
    length: int = 0

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @functools.cached_property
    def nodes(self) -> dict[Node, None]:
        return dict.fromkeys(element.node for element in reversed(self.elements))

    @functools.cached_property
    def inputs(self) -> list[Node]:
        return [x for x in dict.fromkeys(behind(x) for node in self.nodes for x in node.inputs) if x not in self.nodes]


def fuse(nodes: list[Node], outputs: Sequence[Node], abilities: Abilities) -> list[Loop | Node]:
    """Loops, and the nodes that fit in none, in an order in which they can run."""
    return _merge_with_producers(_Fuser(nodes, outputs, abilities).parts(), outputs)


def _merge_with_producers(parts: list[Loop | Node], outputs: Sequence[Node]) -> list[Loop | Node]:
    """Move each loop into the last one that it reads from, where it can be. Then some results need not be stored."""
    merged: list[Loop | Node] = []
    places: dict[Node, int] = {}
    for part in parts:
        place = max((places.get(x, -1) for x in part.inputs), default=-1)
        if place >= 0 and isinstance(part, Loop) and _can_follow(first := merged[place], part):
            assert isinstance(first, Loop)
            elements = {x: None for x in part.elements if x not in first.elements} | first.elements
            merged[place] = Loop(part.shape, elements, part.outputs + first.outputs, first.length + part.length)
        else:
            place = len(merged)
            merged.append(part)
        places.update(dict.fromkeys(part.outputs if isinstance(part, Loop) else [part], place))
    needed = {*outputs, *(behind(x) for part in merged for x in part.inputs)}
    for loop in merged:
        if isinstance(loop, Loop):
            loop.outputs = [x for x in loop.outputs if x in needed or x.op in WRITERS]
    return merged


def _can_follow(first: Loop | Node, second: Loop) -> bool:
    if not isinstance(first, Loop) or first.shape != second.shape or first.length + second.length > LONGEST_LOOP:
        return False
    reads = [x for element in second.elements for x in operands(element) if x.node in first.outputs]
    is_in_step = all(x.node.op not in WRITERS and x == in_order(x.node) for x in reads)
    return is_in_step and not any(x.op is UPDATE for x in second.outputs)


class _Fuser:
    """Gathers nodes into loops.

    A level counts how long before the end something runs. Each level has one loop for each shape.
    """

    def __init__(self, nodes: list[Node], outputs: Sequence[Node], abilities: Abilities) -> None:
        self.costs: dict[Node, int] = {}  # For each node that a loop can compute, the price of computing it again.
        for node in nodes:
            if can_fuse(node, abilities):
                sources = {behind(x) for x in node.inputs}
                earlier = sum(self.costs.get(x, 0) for x in sources if x.op not in (*WRITERS, STORE))
                self.costs[node] = min(cost_of(node) + earlier, CHEAP + 1)
        # What must be in memory, and at which level at the latest.
        self.stored_by = self.earliest_levels(nodes, outputs)
        self.overwritten_at: dict[Node, int] = {}
        self.asked: dict[Node, dict[tuple[Loop, Element], None]] = collections.defaultdict(dict)
        self.loops: dict[tuple[int, Shape], Loop] = {}
        self.levels: dict[Loop | Node, int] = {}
        for node in reversed(nodes):
            self.place(node)

    def earliest_levels(self, nodes: list[Node], outputs: Sequence[Node]) -> dict[Node, int]:
        """The earliest level at which each output can be computed, in the loop that has its inputs at hand."""
        stages: dict[Node, int] = {}
        for node in nodes:
            waits = [stages[x] + (not self.can_join(x, node)) for x in map(behind, node.inputs) if x in stages]
            if waits or node.op is not ALIAS:
                stages[node] = max(waits, default=0) - (node.op is ALIAS)  # An alias takes no time.
        last = max(stages.values(), default=0)
        return {node: last - stages.get(node, 0) for node in outputs}

    def can_join(self, source: Node, user: Node) -> bool:
        if source not in self.costs or user not in self.costs:
            return False
        if user.op is UPDATE and source is user.inputs[0]:  # Two updates can share a loop if their order is free.
            are_alike = source.op is UPDATE and loop_shape(taken_in(source).shape) == loop_shape(taken_in(user).shape)
            return are_alike and source.params["how"] is user.params["how"] is not How.WRITE
        return source.op not in WRITERS

    def parts(self) -> list[Loop | Node]:
        return sorted(self.levels, key=self.levels.__getitem__, reverse=True)

    def place(self, node: Node) -> None:
        requests, in_loop = list(self.asked.pop(node, ())), node in self.costs
        if in_loop and self.is_worth_inlining(node, requests):
            for loop, element in requests:
                self.compute(loop, element)
            return

        own = in_order(taken_in(node) if in_loop else node)
        shape = loop_shape(own.node.shape)
        level = self.stored_by.get(node, 0)
        for loop, element in requests:  # A loop can use what it stores itself, if that is the element it is at.
            level = max(level, self.levels[loop] + (not in_loop or (loop.shape, element) != (shape, own)))
        if node.op in (STORE, GATHER):
            level = max(level, *(self.overwritten_at.get(_memory_of(x), -1) + 1 for x in node.inputs))
        if in_loop:
            while (level, shape) in self.loops and _is_full(self.loops[level, shape]):
                level += 1
            loop = self.loops.setdefault((level, shape), Loop(shape))
            self.levels[loop] = level
            loop.outputs.append(node)
            self.compute(loop, in_order(node))
        else:
            self.levels[node] = level
            for source in node.inputs:
                self.need_in_memory(behind(source), level + 1)
        if node.op is UPDATE:
            self.overwritten_at[node.inputs[0]] = level
            self.need_in_memory(node.inputs[0], level + (not self.can_join(node.inputs[0], node)))

    def is_worth_inlining(self, node: Node, requests: list[tuple[Loop, Element]]) -> bool:
        if node.op in (*WRITERS, STORE) or node in self.stored_by or any(_is_full(loop) for loop, _ in requests):
            return False
        if len(requests) == 1 and requests[0][0].size <= 2 * node.size:
            return True
        return self.costs[node] <= CHEAP and len(requests) <= MOST_COPIES

    def compute(self, loop: Loop, element: Element) -> None:
        loop.elements[element] = None
        loop.length += BOUNDS_CHECK if element.node.op is PAD else 1
        for operand in operands(element):
            self.asked[operand.node][loop, operand] = None

    def need_in_memory(self, node: Node, level: int) -> None:
        self.stored_by[node] = max(self.stored_by.get(node, 0), level)


def taken_in(node: Node) -> Node:
    """The node whose shape the loop that stores `node` has."""
    return node.inputs[node.op is UPDATE] if node.op in WRITERS else node


def operands(element: Element) -> list[Element]:
    """The elements that `element` is computed from."""
    node, at, bounds = element
    if node.op in WRITERS:
        return [through_view(in_order(taken_in(node)))]
    if node.op is PAD:
        at = tuple(position.shifted(-start) for position, start in zip(at, node.params["starts"], strict=True))
        bounds += inside_padding(element)
    return [through_view(Element(x, broadcast(at, x.shape), bounds)) for x in node.inputs]


def inside_padding(element: Element) -> tuple[Bound, ...]:
    """The bounds within which an element of a padded array comes from its input."""
    node = element.node
    axes = zip(element.at, node.params["starts"], node.inputs[0].shape, node.shape, strict=True)
    return tuple(Bound(position.shifted(-start), inner) for position, start, inner, outer in axes if inner != outer)


def _memory_of(node: Node) -> Node:
    node = behind(node)
    return _memory_of(node.inputs[0]) if node.op is ALIAS else node


def _is_full(loop: Loop) -> bool:
    return bool(loop.shape) and loop.length >= LONGEST_LOOP  # Single numbers go to an interpreter.


def cost_of(node: Node) -> int:
    """Roughly what one element of `node` costs in a loop. It is 0 for an op that no loop computes."""
    if not isinstance(node.op, Elementwise):
        return int(node.op in (PAD, *WRITERS))
    calls_function = "(" in (node.op.expression(node) or "").replace("{dtype}(", "")
    return CHEAP + 1 if calls_function else 1


def operand_dtype(node: Node) -> np.dtype:
    """The dtype that an op computes in. A comparison computes in that of its operands."""
    return node.dtype if node.dtype != bool else np.result_type(*map(no_elements, node.inputs))


def _fits(x: Node, dtype: np.dtype) -> bool:
    return not x.weak or (
        x.op is CONSTANT and max(np.iinfo(dtype).min, -(2**52)) <= x.value <= min(np.iinfo(dtype).max, 2**52)
    )


def can_fuse(node: Node, abilities: Abilities) -> bool:
    if not abilities.hold(node):
        return False
    if node.op in (STORE, TO_INDEX, PAD, UPDATE):
        return len(node.inputs) <= 2  # An update at index arrays has a kernel of its own.
    if node.op in abilities.reductions:
        return node.dtype.type in abilities.floats
    if not isinstance(node.op, Elementwise) or node.op.expression(node) is None:
        return False
    dtype = operand_dtype(node)
    if node.dtype == bool and all(x.dtype.kind in "iu" for x in node.inputs):
        # NumPy compares any two integers exactly, also if no dtype holds them both.
        return node.op.name in COMPARISONS and dtype.kind in "iu" and all(_fits(x, dtype) for x in node.inputs)
    return dtype.type in abilities.floats or (dtype == np.dtype(bool) and node.op.name in LOGIC)
