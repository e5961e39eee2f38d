"""Copy a graph, and leave out the work that changes nothing.

Only what the outputs need is copied, which removes dead code. Equal nodes become one, arithmetic on plain numbers
and known indices is done now, and ops such as `x * 1` disappear.
Every rewrite keeps the result, NaN and infinities included.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from gradwalk.engine.backends.keys import as_key
from gradwalk.engine.backends.reference import NumPyCall
from gradwalk.engine.core.builtin_ops import ARGUMENT, CONSTANT, DETACH, VARIABLE, is_number
from gradwalk.engine.core.node import Node, ancestors
from gradwalk.engine.core.op import UFUNCS, Elementwise, Op
from gradwalk.engine.ops.elementwise import ASTYPE
from gradwalk.engine.ops.linalg import MATMUL
from gradwalk.engine.ops.movement import BROADCAST, CONTIGUOUS, COPY, RESHAPE, TO
from gradwalk.engine.ops.reductions import MAX, MIN, SUM

CAPTURED = Op("captured", np.asarray)  # An array that is already known. In the copy, a CONSTANT is a single number.

MULTIPLY = UFUNCS[np.multiply]
PASS_THROUGH = {VARIABLE, DETACH, COPY, CONTIGUOUS, TO, ASTYPE, RESHAPE, BROADCAST}  # Where shape and dtype stay.


def simplify(outputs: Sequence[Node], arguments: Sequence[Node]) -> dict[Node, Node]:
    """For each node, its stand-in. The copy refers to no node of the original, so it keeps none of them alive."""
    copies = {node: Node(ARGUMENT, (), {}, node.shape, node.dtype, weak=node.weak) for node in arguments}
    seen: dict[Hashable, Node] = {}
    for node in ancestors(outputs, lambda node: () if node in copies or node.value is not None else node.inputs):
        if node in copies:
            continue
        if node.value is None:
            copy = _rewrite(node, tuple(copies[source] for source in node.inputs))
        else:
            copy = _leaf(node, node.value, as_literal=is_number(node))
        copies[node] = seen.setdefault(_identity(copy), copy)
    return copies


def _rewrite(node: Node, inputs: tuple[Node, ...]) -> Node:
    if isinstance(node.op, Elementwise):
        # An elementwise op broadcasts by itself, so `broadcast(1) * y` is `1 * y`.
        narrow = tuple(x.inputs[0] if x.op is BROADCAST and not x.inputs[0].weak else x for x in inputs)
        if narrow != inputs:
            shape = np.broadcast_shapes(*(x.shape for x in narrow))
            result = _rewrite(Node(node.op, narrow, node.params, shape, node.dtype), narrow)
            return _rewrite(Node(BROADCAST, (), {"shape": node.shape}, node.shape, node.dtype), (result,))

    if node.op is MATMUL and inputs[0].shape[-1] == 1 and min(x.ndim for x in inputs) >= 2:
        return _rewrite(Node(MULTIPLY, inputs, {}, node.shape, node.dtype), inputs)  # An outer product sums nothing.

    if node.op in (SUM, MAX, MIN) and (inputs[0].size, inputs[0].dtype) == (node.size, node.dtype):
        return _rewrite(
            Node(RESHAPE, (), {"shape": node.shape}, node.shape, node.dtype), inputs
        )  # Of one element each.

    kept = inputs[:1] if node.op in PASS_THROUGH else ()
    if node.op is MULTIPLY:
        kept = tuple(x for x, other in (inputs, inputs[::-1]) if other.op is CONSTANT and other.value == 1)
    if kept and (kept[0].shape, kept[0].dtype, kept[0].weak) == (node.shape, node.dtype, node.weak):
        return kept[0]

    if kept and kept[0].weak and not node.shape and node.op not in (ASTYPE, MULTIPLY):
        # A Python number becomes an array.
        return _rewrite(Node(ASTYPE, inputs, {"dtype": node.dtype}, (), node.dtype), inputs)
    copy = Node(node.op, inputs, node.params, node.shape, node.dtype, place=node.place, weak=node.weak)
    is_literal = node.shape == () and all(x.op is CONSTANT for x in inputs)
    is_known_index = node.dtype.kind != "f" and all(isinstance(x.value, np.ndarray | np.generic | int) for x in inputs)
    if is_literal or is_known_index:
        with np.errstate(all="ignore"):
            return _leaf(node, NumPyCall(copy)([x.value for x in inputs])[0], as_literal=not node.shape)
    return copy


def _leaf(node: Node, value: Any, as_literal: bool) -> Node:
    return Node(CONSTANT if as_literal else CAPTURED, (), {}, node.shape, node.dtype, value, weak=node.weak)


def _identity(node: Node) -> Hashable:
    """A key that is equal for nodes that must have equal values."""
    if node.op is CONSTANT:
        return node.dtype, node.weak, repr(node.value if node.weak else node.value.item())
    if not node.inputs:
        return node
    return node.op, node.inputs, node.weak, as_key(node.params) if node.params else None
