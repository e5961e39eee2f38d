"""Gather elementwise ops, and the sums of their results, into loops.

NumPy walks through memory once for each op. A fused loop reads each element once and keeps what lies between in
registers.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from gradwalk.engine.node import Node
from gradwalk.engine.op import Elementwise, Shape, no_elements
from gradwalk.engine.ops.movement import BROADCAST
from gradwalk.engine.ops.reductions import SUM

# Compile time grows faster than the length of a kernel, and a long graph of single numbers never repays it.
LONGEST_LOOP = 200
MOST_SCALAR_OPS = 200

FLOATS = (np.dtype(np.float32), np.dtype(np.float64))
LOGIC = {"logical_and", "logical_or", "logical_xor", "logical_not", "bitwise_and", "bitwise_or", "invert", "where"}


@dataclasses.dataclass
class Loop:
    shape: Shape
    nodes: list[Node] = dataclasses.field(default_factory=list)
    inputs: list[Node] = dataclasses.field(default_factory=list)
    outputs: list[Node] = dataclasses.field(default_factory=list)


def fuse(nodes: list[Node], outputs: Sequence[Node]) -> list[Loop | Node]:
    """Loops, and the nodes that fit in none, in an order in which they can run.

    A stage runs its unfused nodes, then one loop for each shape. So a node comes a stage later than an input only
    if that input is made by a loop that the node cannot join.
    """
    shapes = {node: _loop_shape(node) for node in nodes if _can_fuse(node)}
    if sum(math.prod(shape) == 1 for shape in shapes.values()) > MOST_SCALAR_OPS:
        shapes = {node: shape for node, shape in shapes.items() if math.prod(shape) > 1}

    stages: dict[Node, int] = {}
    loops: dict[tuple[int, Shape], Loop] = {}
    schedule: list[tuple[int, Loop | Node]] = []
    for node in nodes:
        shape = shapes.get(node)
        joins = {x for x in node.inputs if shape is not None and shapes.get(x) == shape and x.op is not SUM}
        stage = max((stages[x] + (x in shapes and x not in joins) for x in node.inputs if x in stages), default=0)
        if shape is None:
            schedule.append((stage, node))
        else:
            while (stage, shape) in loops and len(loops[stage, shape].nodes) >= LONGEST_LOOP:
                stage += 1
            if (stage, shape) not in loops:
                loops[stage, shape] = Loop(shape)
                schedule.append((stage, loops[stage, shape]))
            loops[stage, shape].nodes.append(node)
        stages[node] = stage

    _connect(list(loops.values()), nodes, outputs)
    return [part for _, part in sorted(schedule, key=lambda entry: (entry[0], isinstance(entry[1], Loop)))]


def _connect(loops: list[Loop], nodes: list[Node], outputs: Sequence[Node]) -> None:
    """A loop reads what it does not compute, and writes only what is wanted outside it."""
    home = {node: loop for loop in loops for node in loop.nodes}
    wanted = {x for node in nodes for x in node.inputs if home.get(x) is not home.get(node)}.union(outputs)
    for loop in loops:
        loop.inputs = list(dict.fromkeys(x for node in loop.nodes for x in node.inputs if home.get(x) is not loop))
        loop.outputs = [node for node in loop.nodes if node in wanted]


def _loop_shape(node: Node) -> Shape:
    return node.inputs[0].shape if node.op is SUM else node.shape


def operand_dtype(node: Node) -> np.dtype:
    """The dtype that an op computes in. A comparison computes in that of its operands."""
    return node.dtype if node.dtype != bool else np.result_type(*map(no_elements, node.inputs))


def _can_fuse(node: Node) -> bool:
    if node.weak or not math.prod(_loop_shape(node)) or any(x.dtype == np.float16 for x in node.inputs):
        return False
    if node.op is SUM or node.op is BROADCAST:
        return node.dtype in FLOATS
    if not isinstance(node.op, Elementwise) or node.op.expression(node) is None:
        return False
    if node.dtype == bool and all(x.dtype.kind in "iu" for x in node.inputs):
        return False  # int64 and uint64 have only float64 in common, but NumPy compares them exactly.
    return operand_dtype(node) in FLOATS or (operand_dtype(node) == np.dtype(bool) and node.op.name in LOGIC)
