"""Choose which of a kernel's loops runs on vectors, and how wide they are.

The last axis is the usual choice, as its elements are neighbours in memory. If it is short, most lanes would stay
empty, and it can pay to gather the lanes along a longer axis.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

from numba import config

from gradwalk.engine.backends.addressing import Bound, Position
from gradwalk.engine.backends.cpu.vectorising import vectorised
from gradwalk.engine.backends.cpu.vectors import REGISTER
from gradwalk.engine.backends.fusion import cost_of
from gradwalk.engine.backends.loop_body import Body

USUAL, WIDEST = 2, 4  # Registers in one vector. With several, one can go on while another waits for a result.
ACROSS_LANES = 6  # The cost of adding up a vector's lanes.


class VectorAxis(NamedTuple):
    """The counter that steps `width` at a time. It is None if the kernel works on single numbers."""

    counter: int | None = None
    width: int = 1


def counters_of(body: Body) -> dict[str, frozenset[int]]:
    """For each value of a body, the counters that it changes with."""

    def within(positions: Iterable[Position], bounds: Iterable[Bound]) -> frozenset[int]:
        positions = [*positions, *(bound.position for bound in body.merged_bounds(bounds))]
        return frozenset(counter for position in positions for counter, _ in position.steps)

    found = {name: within([body.index(address)], address.bounds) for address, name in body.loads.items()}
    for statement in body.statements:
        used = [x for position, x in enumerate(statement.operands) if f"{{{position}}}" in statement.template]
        found[statement.name] = within([], statement.bounds).union(*(found.get(x, ()) for x in used))
    return found


def choose_axis(body: Body, rows: int) -> tuple[VectorAxis, float]:
    """The best axis for calls of `rows` rows, and roughly how many cycles a row then takes."""
    sizes, depends_on = [rows, *body.sizes[1:]], counters_of(body)
    nodes = [*body.inputs, *(statement.node for statement in body.statements)]
    per_register = REGISTER // max([4, *(node.dtype.itemsize for node in nodes if node.shape and not node.weak)])
    accesses = [(body.index(address), depends_on[name]) for address, name in body.loads.items()]
    accesses += [(body.index(write.address), frozenset(range(len(sizes)))) for write in body.writes]

    def axis_at(counter: int) -> VectorAxis:
        size, is_strided = sizes[counter], any(abs(index.step(counter)) > 1 for index, _ in accesses)
        if counter and not is_strided and size <= WIDEST * per_register:
            return VectorAxis(counter, size)
        return VectorAxis(counter, min(size, per_register * (1 if is_strided else USUAL)))

    def cost(axis: VectorAxis) -> float:
        turns = [math.ceil(size / axis.width) if c == axis.counter else size for c, size in enumerate(sizes)]
        registers = math.ceil(axis.width / per_register)

        def times(counters: frozenset[int]) -> int:
            return math.prod(turns[: max(counters, default=-1) + 1])

        total = 0.0
        for statement in body.statements:
            own = depends_on[statement.name]
            total += times(own) * cost_of(statement.node) * (registers if axis.counter in own else 1) / 2
        for index, own in accesses:
            step = 0 if axis.counter is None else index.step(axis.counter)
            total += (
                times(own)
                * (1 if not step else registers if step == 1 else min(abs(step) * registers * 2, axis.width))
                / 2
            )
        for write in body.writes:
            index = body.index(write.address)
            if axis.counter is not None and not index.step(axis.counter):
                total += ACROSS_LANES * times(frozenset(counter for counter, _ in index.steps))
        return total

    options = [VectorAxis()]
    if not config.BOUNDSCHECK and all(vectorised(statement.template) for statement in body.statements):
        options = [axis_at(counter) for counter in reversed(range(len(sizes))) if sizes[counter] > 1] or options
    best = min(options, key=cost)
    return best, cost(best) / rows
