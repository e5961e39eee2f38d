"""Positions in arrays, as arithmetic on a loop's counters.

Slicing, transposing and broadcasting move no data inside a kernel. They only change the index.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gradwalk.engine.arrays import Shape
from gradwalk.engine.core.node import Node


class Position(NamedTuple):
    """`start`, plus `step × counter` for each pair `(counter, step)` in `steps`."""

    steps: tuple[tuple[int, int], ...] = ()
    start: int = 0

    def step(self, counter: int) -> int:
        return dict(self.steps).get(counter, 0)

    def shifted(self, by: int) -> Position:
        return Position(self.steps, self.start + by)

    def reach(self, sizes: Sequence[int]) -> tuple[int, int]:
        """Its lowest and highest value, while each counter stays below its size."""
        moves = [step * (sizes[counter] - 1) for counter, step in self.steps]
        return self.start + sum(x for x in moves if x < 0), self.start + sum(x for x in moves if x > 0)


class Bound(NamedTuple):
    """Holds while `0 <= position < size`."""

    position: Position
    size: int


class Element(NamedTuple):
    """One element of a node, with a position for each axis. It may be read only while all its `bounds` hold."""

    node: Node
    at: tuple[Position, ...]
    bounds: tuple[Bound, ...] = ()


def along(counter: int) -> Position:
    return Position(((counter, 1),))


def weighted_sum(terms: Iterable[tuple[Position, int]], start: int = 0) -> Position:
    steps: dict[int, int] = {}
    for position, factor in terms:
        start += factor * position.start
        for counter, step in position.steps:
            steps[counter] = steps.get(counter, 0) + factor * step
    return Position(tuple(sorted(pair for pair in steps.items() if pair[1])), start)


@functools.lru_cache(maxsize=4096)
def substitute(positions: tuple[Position, ...], counters: tuple[Position, ...]) -> tuple[Position, ...]:
    """`positions`, with each counter replaced by a position of its own."""
    return tuple(weighted_sum([(counters[counter], step) for counter, step in x.steps], x.start) for x in positions)


def strides(shape: Shape) -> list[int]:
    """How many elements apart in memory two neighbours along each axis lie."""
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


@functools.lru_cache(maxsize=4096)
def in_memory_order(at: tuple[Position, ...], shape: Shape) -> Position:
    """Where the element `at` lies, if an array of `shape` is laid out row by row."""
    return weighted_sum(zip(at, strides(shape), strict=True))


def loop_shape(shape: Shape) -> Shape:
    return tuple(size for size in shape if size != 1)


@functools.lru_cache(maxsize=4096)
def own_axes(shape: Shape) -> tuple[Position, ...]:
    """The element that one counter for each axis points to. An axis of length 1 is always at 0."""
    return tuple(Position() if size == 1 else along(axis) for axis, size in enumerate(shape))


def in_order(node: Node) -> Element:
    """The element that a loop over the node's own shape is at."""
    counters = iter(range(node.ndim))
    return Element(node, tuple(Position() if size == 1 else along(next(counters)) for size in node.shape))


def broadcast(at: Sequence[Position], shape: Shape) -> tuple[Position, ...]:
    """The element of an array of `shape` that broadcasting puts at `at`."""
    return tuple(Position() if size == 1 else at[axis - len(shape)] for axis, size in enumerate(shape))


def may_repeat(at: Sequence[Position], shape: Shape) -> bool:
    """Whether a loop over `shape` might come to an element twice. It cannot if each counter has an axis to itself."""
    alone = {position.steps[0][0] for position in at if len(position.steps) == 1}
    return any(size > 1 and counter not in alone for counter, size in enumerate(shape))
