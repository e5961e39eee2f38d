"""Work out which elements a transpose, a reshape or an index picks, as the `at` of memory_ops.py."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gradwalk.engine.arrays import Shape
from gradwalk.engine.backends.addressing import Position, along, broadcast, in_memory_order, own_axes, weighted_sum
from gradwalk.engine.core.node import Node
from gradwalk.engine.ops.indexing import SLOT

At = tuple[Position, ...]


def of_broadcast(source: Shape, shape: Shape) -> At:
    return broadcast(own_axes(shape), source)


def of_transpose(source: Shape, axes: Sequence[int]) -> At:
    return tuple(along(list(axes).index(axis)) for axis in range(len(source)))


def of_diagonal(source: Shape, offset: int, axes: Shape) -> At:
    first, second = (axis % len(source) for axis in axes)
    others, last = iter(range(len(source))), along(len(source) - 2)
    starts = {first: max(-offset, 0), second: max(offset, 0)}
    return tuple(last.shifted(starts[axis]) if axis in starts else along(next(others)) for axis in range(len(source)))


def of_windows(source: Shape, window_shape: Shape, axis: Shape | None) -> At:
    at = [along(own) for own in range(len(source))]
    for window_axis, own in enumerate(range(len(source)) if axis is None else axis, len(source)):
        at[own] = weighted_sum([(at[own], 1), (along(window_axis), 1)])
    return tuple(at)


def of_reshape(source: Shape, shape: Shape) -> At | None:
    """The positions if the reshape only splits axes. To merge two, a kernel would have to divide."""
    at, first = [], 0
    for size in source:
        last = first
        while math.prod(shape[first:last]) < size:
            last += 1
        if math.prod(shape[first:last]) != size:
            return None
        at.append(in_memory_order(tuple(map(along, range(first, last))), shape[first:last]))
        first = last
    return tuple(at)


class Picked(NamedTuple):
    """What an index picks from an array."""

    at: tuple[Any, ...]  # A position for each axis of the array, or None where one of `arrays` gives it.
    shape: Shape
    arrays: list[tuple[Node, At]]  # Each with the element of it that goes with an element of the result.


def of_index(source: Shape, key: tuple[Any, ...], arrays: Sequence[Node]) -> Picked:
    """Follow NumPy's rules for an index of slices, integers and integer arrays."""
    key = key if any(part is Ellipsis for part in key) else (*key, Ellipsis)
    skipped = len(source) - sum(part is not None and part is not Ellipsis for part in key)
    # The arrays are broadcast together. Their axes stand where they do if they are neighbours, and first if not.
    common = np.broadcast_shapes(*(array.shape for array in arrays)) if arrays else ()
    places = [i for i, part in enumerate(key) if part is SLOT or isinstance(part, int | np.integer)]
    place = places[0] if places and places[-1] - places[0] < len(places) else 0

    at: list[Position | None] = []
    shape: list[int] = []
    supply, irregular = iter(arrays), []
    for number, part in enumerate(key):
        if number == place:
            common_axes = [along(len(shape) + axis) for axis in range(len(common))]
            shape += common
        if part is None:
            shape.append(1)
        elif part is Ellipsis or isinstance(part, slice):
            for piece in [slice(None)] * skipped if part is Ellipsis else [part]:
                picked = range(source[len(at)])[piece]
                at.append(Position(((len(shape), picked.step),) if len(picked) > 1 else (), picked.start))
                shape.append(len(picked))
        elif part is SLOT:
            array = next(supply)
            own = broadcast(common_axes, array.shape)
            at.append(_evenly_spaced(array, own, source[len(at)]))
            irregular += [(array, own)] if at[-1] is None else []
        else:
            at.append(Position(start=range(source[len(at)])[part]))
    return Picked(tuple(at), tuple(shape), irregular)


def _evenly_spaced(array: Node, own: At, size: int) -> Position | None:
    """The position that a known index array stands for, if it counts in even steps, as `np.arange` does."""
    values: Any = array.value
    if not isinstance(values, np.ndarray | np.integer) or not -size <= np.min(values) <= np.max(values) < size:
        return None
    values = np.asarray(values, np.intp) % size
    start = int(values.flat[0])
    steps = [int(np.take(values, min(1, n - 1), axis).flat[0]) - start for axis, n in enumerate(values.shape)]
    grids: Any = np.indices(values.shape, sparse=True)
    is_even = np.all(values == sum((grid * step for grid, step in zip(grids, steps, strict=True)), start))
    return weighted_sum(zip(own, steps, strict=True), start) if is_even else None
