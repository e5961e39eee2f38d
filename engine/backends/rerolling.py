"""Find the Python loops that tracing unrolled.

A loop leaves the same ops, on the same shapes, over and over, and so does its backward pass. This pass looks only at
that repetition. Whether two turns are really wired alike is settled later, in schedule.py.
"""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from gradwalk.engine.backends.fusion import cost_of
from gradwalk.engine.backends.keys import as_key
from gradwalk.engine.backends.memory_ops import ALIAS, GATHER, PAD, UPDATE, behind
from gradwalk.engine.core.node import Node
from gradwalk.engine.core.op import Elementwise

SHORTEST_LOOP, FEWEST_TURNS = 40, 3  # Nodes in all, and turns. Anything less is better fused as it is.
LONGEST_TURN = 1500  # Nodes.
LEAST_WORK = 16  # Turns of a few elementwise ops are taken together, up to this cost.


def kind_of(node: Node) -> Hashable:
    """What a node does, apart from which inputs it has and where in an array it starts."""
    if node.op is UPDATE and len(node.inputs) == 2:
        settings: Hashable = node.params["how"], *(position.steps for position in node.params["at"])
    elif node.op in (UPDATE, GATHER, PAD):
        settings = tuple(node.params.values())
    else:
        settings = as_key(node.params) if node.params and node.op is not ALIAS else None
    op = node.op.name if node.op.is_user_rule else node.op  # Each call of a custom function is an op of its own.
    return op, node.shape, node.dtype, node.weak, settings, *[(x.shape, x.dtype) for x in node.inputs]


def split_into_turns(nodes: Sequence[Node], kinds: Sequence[int]) -> list[slice]:
    """Cut `nodes` into the turns of each loop and the stretches between loops. Equal `kinds` mark equal nodes."""
    cuts = {0, len(nodes)}
    arrays_before = np.cumsum([0, *(node.size > 1 for node in nodes)])
    if arrays_before[-1]:
        for start, stop, period in _repetitions(np.array(kinds), arrays_before):
            turn = nodes[start : start + period]
            if all(isinstance(node.op, Elementwise) for node in turn):
                stride = period * max(LEAST_WORK // sum(map(cost_of, turn)), 1)
            else:
                stride = period
            cuts.update(range(start + _best_start(nodes[start : start + 3 * period], period), stop + 1, stride))
    return list(itertools.starmap(slice, itertools.pairwise(sorted(cuts))))


def _repetitions(kinds: np.ndarray, arrays_before: np.ndarray) -> Iterator[tuple[int, int, int]]:
    """The start, stop and period of each stretch that repeats, inner loops first.

    One with single numbers alone does not count, as an interpreter runs those.
    """
    left = len(kinds)
    for period in range(1, LONGEST_TURN):
        shortest = max(SHORTEST_LOOP, FEWEST_TURNS * period)
        if left < shortest:
            return
        breaks = np.flatnonzero(np.concatenate([[True], kinds[period:] != kinds[:-period], [True]]))
        taken = 0
        for run in np.flatnonzero(np.diff(breaks) - 1 + period >= shortest):
            start, stop = max(int(breaks[run]), taken), int(breaks[run + 1]) - 1 + period
            if stop - start >= shortest and arrays_before[stop] > arrays_before[start]:
                yield start, stop, period
                kinds[start:stop] = -1 - np.arange(start, stop)  # From now on these match nothing.
                left, taken = left - (stop - start), stop


def _best_start(nodes: Sequence[Node], period: int) -> int:
    """Where in the period a turn should begin, so that the fewest elementwise results must pass to the next."""
    places = {node: place for place, node in enumerate(nodes)}
    last_use = {behind(x): place for place, node in enumerate(nodes) if cost_of(node) for x in node.inputs}
    crossing = np.zeros(len(nodes) + 1)
    for node, place in last_use.items():
        if node in places and isinstance(node.op, Elementwise):
            crossing[places[node] + 1 : place + 1] += 1
    return int(np.argmin(crossing[period : 2 * period]))
