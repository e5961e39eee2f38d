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

REGISTERS = (4, 2, 1)  # In one vector. With several, one can go on while another waits for a result.
WAITING = 0.5  # What that waiting costs, in registers.
ACROSS_LANES = 12  # The cost of adding up a vector's lanes.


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
    estimate, options = _Estimate(body, rows), []
    if not config.BOUNDSCHECK and all(vectorised(statement.template) for statement in body.statements):
        for counter, size in reversed(list(enumerate(estimate.sizes))):
            is_strided = any(abs(index.step(counter)) > 1 for index, _ in estimate.accesses)
            widths = [min(size, registers * estimate.per_register) for registers in ([1] if is_strided else REGISTERS)]
            options += [VectorAxis(counter, width) for width in widths if width > 1]
    best = min(options, key=estimate.cycles, default=VectorAxis())
    return best, estimate.cycles(best) / rows


class _Estimate:
    """Counts the instructions that a kernel would run. The processor does about two in a cycle."""

    def __init__(self, body: Body, rows: int) -> None:
        self.body, self.sizes, self.depends_on = body, [rows, *body.sizes[1:]], counters_of(body)
        nodes = [*body.inputs, *(statement.node for statement in body.statements)]
        self.per_register = REGISTER // max([4, *(x.dtype.itemsize for x in nodes if x.shape and not x.weak)])
        self.accesses = [(body.index(address), self.depends_on[name]) for address, name in body.loads.items()]
        self.accesses += [(body.index(write.address), frozenset(range(len(self.sizes)))) for write in body.writes]

    def cycles(self, axis: VectorAxis) -> float:
        counter, width = axis
        turns = [math.ceil(size / width) if own == counter else size for own, size in enumerate(self.sizes)]
        registers, total = math.ceil(width / self.per_register), 0.0

        def times(counters: Iterable[int]) -> int:
            return math.prod(turns[: max(counters, default=-1) + 1])

        for statement in self.body.statements:
            own = self.depends_on[statement.name]
            total += times(own) * cost_of(statement.node) * (registers + WAITING if counter in own else 1)
        for index, own in self.accesses:
            step = 0 if counter is None else abs(index.step(counter))
            total += times(own) * (1 if not step else registers if step == 1 else min(2 * step * registers, width))
        for write in self.body.writes:
            index = self.body.index(write.address)
            if counter is not None and not index.step(counter):
                total += ACROSS_LANES * times(dict(index.steps))
        return total / 2
