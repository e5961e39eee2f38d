"""Rewrite a graph in the few ops that kernels know.

Every slice, transpose, broadcast and window becomes a view. Joining, assigning and the gradient of an index become
updates. A norm and an argmax become sums and maxima. An op that no rule takes stays as it is, for NumPy.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from gradwalk.engine.arrays import working_dtype
from gradwalk.engine.backends import views
from gradwalk.engine.backends.addressing import along, may_repeat, own_axes
from gradwalk.engine.backends.emitter import Emitter
from gradwalk.engine.backends.fusion import Abilities
from gradwalk.engine.backends.memory_ops import EMPTY, GATHER, PAD, STORE, TO_INDEX, UPDATE, VIEW, How, behind
from gradwalk.engine.backends.reference import pending
from gradwalk.engine.backends.simplify import CAPTURED
from gradwalk.engine.core.builtin_ops import CONSTANT
from gradwalk.engine.core.node import Node, next_serial
from gradwalk.engine.core.op import UFUNCS, Op
from gradwalk.engine.ops.discrete import ARGMAX, ARGMIN
from gradwalk.engine.ops.elementwise import WHERE
from gradwalk.engine.ops.indexing import DIAGONAL, INDEX, PUT, READ_BACK, SCATTER, SLOT, SPARSE_LOOKUP, WINDOWS
from gradwalk.engine.ops.movement import BROADCAST, CONCATENATE, RESHAPE, TRANSPOSE
from gradwalk.engine.ops.reductions import LENGTH, MAX, MIN, SUM

Lowering = Callable[[Emitter, Node], Node | None]  # None leaves the node as it is.

MOSTLY = 0.6  # A gradient that covers this much of its array is padded, so that it fuses with the others.
CHEAP_TO_COPY = 512  # Elements.


def lower(outputs: Sequence[Node], abilities: Abilities, more_rules: dict[Op, Lowering]) -> dict[Node, Node]:
    """For each node that is computed, its stand-in. That of an output is in memory.

    The nodes must be the compiler's own copies.
    """
    emit, rules = Emitter(abilities), RULES | more_rules
    lowered: dict[Node, Node] = {}
    for node in pending(outputs):
        node.inputs, emit.place = tuple([lowered.get(x, x) for x in node.inputs]), node.place
        rule = rules.get(node.op)
        result = rule(emit, node) if rule and abilities.hold(node) else None
        if result is None:
            node.inputs = emit.operands(node.op, node.inputs)
            result, node.serial = node, next_serial()
        lowered[node] = result
    return lowered | {node: emit.in_memory(lowered[node]) for node in outputs if node in lowered}


def _view(positions: Callable[..., views.At]) -> Lowering:
    return lambda emit, node: emit.view(node.inputs[0], positions(node.inputs[0].shape, **node.params), node.shape)


def _pick(emit: Emitter, node: Node, array: Node, arrays: Sequence[Node]) -> tuple[views.Picked, list[Node]] | None:
    """What the node's index picks from `array`, and the index arrays that are left. A mask is NumPy's to follow."""
    if any(x.dtype == bool for x in arrays):
        return None
    picked = views.of_index(array.shape, node.params["key"], arrays)
    indices = [emit.view(x, own, picked.shape) for x, own in picked.arrays]
    return (picked, indices) if math.prod(picked.shape) else None


def _index(emit: Emitter, node: Node) -> Node | None:
    source, *arrays = node.inputs
    if not (found := _pick(emit, node, source, arrays)):
        return None
    picked, indices = found
    if indices:
        if not emit.abilities.index_arrays:
            return None
        return emit.node(GATHER, [source, *indices], node.shape, node.dtype, at=picked.at, shape=node.shape)
    result = emit.view(source, picked.at, node.shape)
    # A small part of an array that is being updated is copied, so that the next update need not keep the whole.
    if result.op is VIEW and behind(result).op is UPDATE and behind(result).size > max(CHEAP_TO_COPY, 3 * node.size):
        return emit.node(STORE, [result], node.shape, node.dtype)
    return result


def _scatter(emit: Emitter, node: Node) -> Node | None:
    values, *arrays = node.inputs
    if node.dtype.kind != "f" or not node.shape or not (found := _pick(emit, node, node, arrays)):
        return None
    picked, indices = found
    if indices and not emit.abilities.index_arrays:
        return None
    values = emit.broadcast(emit.cast(values, node.dtype), picked.shape)
    if not arrays and values.size >= MOSTLY * node.size and all(step == 1 for x in picked.at for _, step in x.steps):
        inner = emit.reshape(values, tuple(picked.shape[x.steps[0][0]] if x.steps else 1 for x in picked.at))
        starts = tuple(x.start for x in picked.at)
        if inner.shape == node.shape:
            return inner
        return emit.node(PAD, [inner], node.shape, node.dtype, starts=starts, shape=node.shape)
    zeros = emit.broadcast(emit.number(0, node.dtype), node.shape)
    return emit.node(UPDATE, [zeros, values, *indices], node.shape, node.dtype, at=picked.at, how=How.ADD)


def _add(emit: Emitter, node: Node) -> Node | None:
    """Add a scattered gradient straight onto the total, and not onto zeros first."""
    for total, share in node.inputs, node.inputs[::-1]:
        fits = all((x.shape, x.dtype) == (node.shape, node.dtype) for x in (total, share))
        if share.op is UPDATE and share.params["how"] is How.ADD and fits:
            base = behind(share.inputs[0])
            if base.op is CONSTANT and base.value == 0:
                return emit.node(UPDATE, [total, *share.inputs[1:]], node.shape, node.dtype, **share.params)
    return None


def _is_one_mask(node: Node, array: Node, arrays: Sequence[Node]) -> bool:
    return node.params["key"] == (SLOT,) and arrays[0].dtype == bool and arrays[0].shape == array.shape


def _assign(emit: Emitter, node: Node) -> Node | None:
    base, values, *arrays = node.inputs
    if not node.shape or (node.dtype.kind != "f" and (values.weak or values.dtype != node.dtype)):
        return None
    if _is_one_mask(node, base, arrays) and not values.shape and node.dtype.kind == "f":
        return emit.apply(WHERE, arrays[0], emit.cast(values, node.dtype), base)
    if not (found := _pick(emit, node, base, arrays)):
        return None
    picked, indices = found
    if (indices and not emit.abilities.index_arrays) or (not indices and may_repeat(picked.at, picked.shape)):
        return None
    if not indices and picked.shape == node.shape and picked.at == own_axes(node.shape):
        return emit.broadcast(emit.cast(values, node.dtype), node.shape)
    if isinstance(base.value, np.ndarray) and not np.any(np.ravel(base.value).view(np.uint8)):
        base = emit.broadcast(emit.number(0, node.dtype), node.shape)
    values = emit.broadcast(emit.cast(values, node.dtype), picked.shape)
    return emit.node(UPDATE, [base, values, *indices], node.shape, node.dtype, at=picked.at, how=How.WRITE)


def _read_back(emit: Emitter, node: Node) -> Node | None:
    """The gradient of one number that was written wherever a mask holds."""
    gradient, *arrays = node.inputs
    if node.shape or not _is_one_mask(node, gradient, arrays):
        return None
    chosen = emit.apply(WHERE, arrays[0], gradient, emit.number(0, node.dtype))
    return emit.apply(SUM, chosen, axis=tuple(range(chosen.ndim)), keepdims=False)


def _concatenate(emit: Emitter, node: Node) -> Node | None:
    if node.dtype.kind != "f" and any(x.dtype != node.dtype for x in node.inputs):
        return None
    axis, start = node.params["axis"] % node.ndim, 0
    result = Node(EMPTY, (), {"shape": node.shape, "dtype": node.dtype}, node.shape, node.dtype)
    for part in node.inputs:
        at = tuple(x.shifted(start * (i == axis)) for i, x in enumerate(own_axes(part.shape)))
        result = emit.node(UPDATE, [result, emit.cast(part, node.dtype)], node.shape, node.dtype, at=at, how=How.JOIN)
        start += part.shape[axis]
    return result


def _length(emit: Emitter, node: Node) -> Node | None:
    if node.dtype.kind != "f":
        return None
    x = emit.cast(node.inputs[0], working_dtype(node.dtype))
    return emit.cast(emit.apply(np.sqrt, emit.apply(SUM, emit.apply(np.multiply, x, x), **node.params)), node.dtype)


def _first_best(extreme: Op) -> Lowering:
    def rule(emit: Emitter, node: Node) -> Node | None:
        """The lowest position that holds the best value. As in NumPy, a NaN beats any number."""
        (x,), axis = node.inputs, node.params["axis"]
        if x.dtype.kind != "f" or not x.shape:
            return None
        x, axis = (emit.reshape(x, (x.size,)), 0) if axis is None else (x, axis % x.ndim)
        count, dtype = x.shape[axis], np.dtype(np.float32 if x.shape[axis] < 2**24 else np.float64)
        positions = Node(CAPTURED, (), {}, (count,), dtype, np.arange(count, dtype=dtype))
        best = emit.apply(extreme, x, axis=(axis,), keepdims=True)
        wins = emit.apply(np.logical_or, emit.apply(np.equal, x, best), emit.apply(np.isnan, x))
        marked = emit.apply(WHERE, wins, emit.view(positions, [along(axis)], x.shape), emit.number(count, dtype))
        return emit.reshape(emit.apply(TO_INDEX, emit.apply(MIN, marked, axis=(axis,), keepdims=True)), node.shape)

    return rule


RULES: dict[Op, Lowering] = {
    BROADCAST: _view(views.of_broadcast),
    TRANSPOSE: _view(views.of_transpose),
    DIAGONAL: _view(views.of_diagonal),
    WINDOWS: _view(views.of_windows),
    RESHAPE: lambda emit, node: emit.reshape(node.inputs[0], node.shape),
    INDEX: _index,
    SPARSE_LOOKUP: _index,
    SCATTER: _scatter,
    UFUNCS[np.add]: _add,
    PUT: _assign,
    READ_BACK: _read_back,
    CONCATENATE: _concatenate,
    LENGTH: _length,
    ARGMAX: _first_best(MAX),
    ARGMIN: _first_best(MIN),
}
