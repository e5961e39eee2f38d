"""The few ops into which the compiler turns every way to slice, join and assign.

They have no rules, as they come after differentiation. Each has a NumPy function, so any step can still be run plainly.
The parameter `at` gives a position for each axis of an array, with the axes of the result, or of the values that are
written, as its counters. Where it holds None, the next index array gives the position.
"""

from __future__ import annotations

import enum
import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gradwalk.engine.arrays import Shape
from gradwalk.engine.backends.addressing import (
    Element,
    Position,
    in_memory_order,
    may_repeat,
    own_axes,
    substitute,
    weighted_sum,
)
from gradwalk.engine.core.node import Node
from gradwalk.engine.core.op import Elementwise, Op


class How(enum.Enum):
    """What an update does with its values."""

    ADD = enum.auto()
    WRITE = enum.auto()
    JOIN = enum.auto()  # Write them where no other update of this kind does.


def _strided(x: np.ndarray, at: tuple[Position, ...], shape: Shape) -> np.ndarray:
    x = x if x.flags.forc else x.copy()  # NumPy makes a view only of memory that has no gaps.
    return np.ndarray(shape, x.dtype, x.reshape(-1, order="A"), *_in_bytes(at, x.strides, len(shape)))


@functools.lru_cache(maxsize=4096)
def _in_bytes(at: tuple[Position, ...], strides: Shape, ndim: int) -> tuple[int, list[int]]:
    where = weighted_sum(zip(at, strides, strict=True))
    return where.start, [where.step(axis) for axis in range(ndim)]


def _index_arrays(at: Sequence[Position | None], indices: Sequence[Any], shape: Shape) -> tuple[Any, ...]:
    counters, supply = np.indices(shape, sparse=True), iter(indices)
    arrays = (next(supply) if x is None else sum((counters[c] * step for c, step in x.steps), x.start) for x in at)
    return tuple(np.broadcast_to(array, shape) for array in arrays)


def _update(base: Any, values: Any, *indices: Any, at: tuple[Position, ...], how: How) -> np.ndarray:
    result, shape = np.array(base, order="C"), np.shape(values)
    if not indices and not may_repeat(at, shape):
        part = _strided(result, at, shape)
        part[...] = part + values if how is How.ADD else values
    elif how is How.ADD:
        np.add.at(result, _index_arrays(at, indices, shape), values)
    else:
        result[_index_arrays(at, indices, shape)] = values
    return result


def _pad(x: Any, starts: Shape, shape: Shape) -> np.ndarray:
    result = np.zeros(shape, x.dtype)
    result[tuple(slice(start, start + size) for start, size in zip(starts, x.shape, strict=True))] = x
    return result


# Some elements of its input. It is never computed or stored: whatever reads it looks through it.
VIEW = Op("view", lambda x, at, shape: _strided(np.asarray(x), at, shape))
# The memory of its input from element `start` on, under another shape.
ALIAS = Op("alias", lambda x, start, shape: np.ravel(x)[start : start + math.prod(shape)].reshape(shape))
# A copy with memory of its own.
STORE = Elementwise("copy", lambda x: np.array(x, order="C"), kernel="{0}")
# Memory that updates are about to fill.
EMPTY = Op("empty", np.empty)
# Its input at `starts`, with zeros around it.
PAD = Op("pad", _pad)
# A view in which index arrays choose some of the positions.
GATHER = Op("index", lambda x, *indices, at, shape: np.asarray(x)[_index_arrays(at, indices, shape)])
# Its first input, with values written or added at some positions. A kernel does that in the first input's memory.
UPDATE = Op("assign", _update)
# A product of two equal stacks of matrices, in which the elements of a row of the second are neighbours in memory.
PRODUCT = Op("matmul", np.matmul)
# Whole numbers that were held in floats.
TO_INDEX = Elementwise("to_index", lambda x: np.asarray(x).astype(np.intp), kernel="{0}")


def behind(node: Node) -> Node:
    """The node whose elements `node` shows: its input if it is a view, or else itself."""
    return node.inputs[0] if node.op is VIEW else node


def layout(node: Node) -> Position:
    """Where an element of `node` lies in the memory of the node behind it. The counters are the axes of `node`."""
    if node.op is VIEW:
        return in_memory_order(node.params["at"], node.inputs[0].shape)
    return in_memory_order(own_axes(node.shape), node.shape)


def region(update: Node) -> tuple[int, int]:
    """The first and the last place in memory that an update with no index arrays writes to."""
    return in_memory_order(update.params["at"], update.shape).reach(update.inputs[1].shape)


def through_view(element: Element) -> Element:
    """The same element, of the node behind a view."""
    node, at, bounds = element
    if node.op is VIEW:
        node, at = node.inputs[0], substitute(node.params["at"], at)
    return Element(node, at, bounds if node.size > 1 else ())
