"""Turn a backward pass into numbers, on the backend that the user chose or the one that pays."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Collection, Hashable
from operator import attrgetter
from typing import Any

import numpy as np

from gradwalk.engine.backends.program import Program
from gradwalk.engine.backends.simplify import spelled
from gradwalk.engine.backward import as_value, pull_back
from gradwalk.engine.node import Node, next_serial
from gradwalk.engine.op import ARGUMENT, CONSTANT, VARIABLE, Elementwise, is_number
from gradwalk.engine.ops.elementwise import POWER
from gradwalk.engine.prune import Pruning
from gradwalk.engine.scope import current, scoped
from gradwalk.engine.tensor import Tensor, to_node

# `auto` estimates what a pass costs in NumPy, in seconds.
PER_NODE, PER_ELEMENT = 1e-5, 1e-9
HUGE = 0.3  # Elementwise work that repays the compiler in a single pass.
LARGE, PASSES = 0.005, 3  # This much of it is compiled when the graph comes for the third time.
# Any other graph is compiled once NumPy has spent about as long on it as compiling takes.
COMPILING, COMPILING_PER_NODE = 1.0, 1e-4
MOST_REMEMBERED = 32


@dataclasses.dataclass
class History:
    """What is known of the graphs that have one structure."""

    passes: int = 0
    last_seen: int = 0
    program: Program | None = None
    reached: tuple[int, ...] = ()  # Which of the targets get a gradient.
    has_user_rule: bool = False


_histories: dict[Hashable, History] = {}


def first_backend(pruning: Pruning) -> str:
    """The backend for a graph that has not been seen before."""
    if "cuda" in map(attrgetter("device"), pruning.order):
        return "cuda"
    chosen = current().backend
    return chosen if chosen != "auto" else "numba" if _elementwise_cost(pruning) >= HUGE else "numpy"


def _elementwise_cost(pruning: Pruning) -> float:
    return PER_ELEMENT * sum(x.size for x in pruning.order if x.shape and x.carries and isinstance(x.op, Elementwise))


def gradients_of(
    targets: Collection[Node], pruning: Pruning, seeds: dict[Node, Any], skip: Collection[Node] = ()
) -> dict[Node, Any]:
    """The gradient of each target that gets one. The pass does not go on through the nodes in `skip`."""
    backend = first_backend(pruning)
    if backend != "numpy" or current().backend == "auto":
        history = _recall((_structure(pruning, [targets, seeds, skip]), backend == "cuda"), pruning)
        history.passes += 1
        if backend != "numpy" or history.program or _pays(history, pruning):
            if history.program is None:
                _compile(history, "cuda" if backend == "cuda" else "numba", pruning, targets, seeds, skip)
            assert history.program
            results = history.program.run([*map(as_value, pruning.order), *seeds.values()])
            return {pruning.order[at]: result for at, result in zip(history.reached, results, strict=True)}
    # Straight on arrays, the rules cost half as much as building their graph.
    with np.errstate(all="ignore"):
        visits = pull_back(pruning, seeds, as_value, skip=skip)
        return {visit.node: visit.gradient for visit in visits if visit.node in targets}


def _pays(history: History, pruning: Pruning) -> bool:
    arrays, nodes = _elementwise_cost(pruning), len(pruning.order)
    spent = history.passes * (arrays + PER_NODE * nodes)
    return history.passes >= PASSES and (arrays >= LARGE or spent >= COMPILING + COMPILING_PER_NODE * nodes)


def _recall(key: Hashable, pruning: Pruning) -> History:
    history = _histories.setdefault(key, History())
    if not history.passes and any(node.op.is_user_rule for node in pruning.order):
        # Each call of a custom function is an op of its own, which holds the graph behind it. Keep only the latest.
        for earlier in [other for other, known in list(_histories.items()) if known.has_user_rule]:
            _histories.pop(earlier, None)
        history.has_user_rule = True
    history.last_seen = next_serial()
    if len(_histories) > MOST_REMEMBERED:
        stale, _ = min(list(_histories.items()), key=lambda entry: entry[1].last_seen)
        _histories.pop(stale, None)
    return history


def _structure(pruning: Pruning, marked: list[Collection[Node]]) -> Hashable:
    """All that the verdicts and the backward graph depend on, with no values in it. It is built a column at a time."""
    order = pruning.order
    position = dict(zip(order, itertools.count()))
    inputs = list(map(attrgetter("inputs"), order))
    wiring = tuple(map(len, inputs)), tuple(map(position.get, itertools.chain.from_iterable(inputs)))
    columns = [tuple(map(attrgetter(name), order)) for name in ("op", "shape", "dtype", "cut", "weak", "device")]
    settings = [(position[x], spelled(x.params)) for x in order if x.params and x.op not in (VARIABLE, CONSTANT)]
    exponents = [repr(x.value) if is_number(x) else "" for node in order if node.op is POWER for x in node.inputs]
    marks = [tuple(map(position.get, nodes)) for nodes in marked]
    return wiring, *columns, tuple(settings), tuple(exponents), *marks


def _compile(
    history: History,
    backend: str,
    pruning: Pruning,
    targets: Collection[Node],
    seeds: dict[Node, Any],
    skip: Collection[Node],
) -> None:
    """Every forward value becomes an argument, so that the program serves the next pass too.

    Only the numbers in a power are built in: `x ** 2` is worth a kernel of its own.
    """

    def operand(node: Node) -> Any:
        rule_of = current().origin
        return node.value if rule_of and rule_of.op is POWER and is_number(node) else Tensor(node)

    starts = {node: Node(ARGUMENT, (), {}, node.shape, node.dtype, device=node.device) for node in seeds}
    with scoped(deferred=True, tape=None, no_grad=False), np.errstate(all="ignore"):
        visits = pull_back(pruning, {node: Tensor(start) for node, start in starts.items()}, operand, skip=skip)
        found = {visit.node: to_node(visit.gradient) for visit in visits if visit.node in targets}
    history.reached = tuple(position for position, node in enumerate(pruning.order) if node in found)
    outputs = [found[pruning.order[position]] for position in history.reached]
    history.program = Program(outputs, backend, [*pruning.order, *starts.values()])
