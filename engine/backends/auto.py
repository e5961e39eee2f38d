"""Decide when compiling a backward pass pays, compile it, and keep it for the graphs that come again."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Hashable
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from gradwalk.engine.backends.program import Program
from gradwalk.engine.backends.signature import Signature
from gradwalk.engine.core.backward import as_tensor, as_value, pull_back
from gradwalk.engine.core.builtin_ops import ARGUMENT
from gradwalk.engine.core.node import Node, next_serial
from gradwalk.engine.core.op import Elementwise
from gradwalk.engine.core.prune import Pruning
from gradwalk.engine.core.record import to_node
from gradwalk.engine.core.scope import current, scoped
from gradwalk.engine.core.tensor import Tensor
from gradwalk.engine.errors import JitError

# `auto` estimates what a pass costs in NumPy, in seconds.
PER_NODE, PER_ELEMENT = 1e-5, 1e-9
HUGE = 0.3  # Elementwise work that repays the compiler in a single pass.
LARGE, PASSES = 0.005, 3  # This much of it is compiled when the graph comes for the third time.
# Any other graph is compiled once NumPy has spent about as long on it as compiling takes.
COMPILING, COMPILING_PER_NODE = 1.0, 1e-4
MOST_REMEMBERED = 32


class Compiled(NamedTuple):
    """The backward pass of every graph with one signature."""

    program: Program  # It takes the value of every node, and then the seeds.
    reached: list[int]  # Which of the targets get a gradient.

    def run(self, targets: Collection[Node], pruning: Pruning, seeds: dict[Node, Any]) -> dict[Node, Any]:
        results = self.program.run([*map(as_value, pruning.order), *seeds.values()])
        return dict(zip(map(list(targets).__getitem__, self.reached), results, strict=True))


@dataclasses.dataclass
class History:
    """What is known of the graphs that have one signature."""

    passes: int = 0  # Those that were looked at.
    seconds: float = 0.0  # What they have cost in NumPy, with those that were passed over.
    last_seen: int = 0
    is_tried: bool = False  # Whether the compiler has seen it.
    compiled: Compiled | None = None
    has_user_rule: bool = False


_histories: dict[Hashable, History] = {}
# A signature costs a good part of a small pass, so small graphs are sampled. Both of these go by the number of nodes.
_seconds_since_sample: dict[int, float] = {}
_compiled_sizes: set[int] = set()


def first_backend(pruning: Pruning) -> str:
    """The backend for a graph that has not been seen before."""
    return _backend_for(pruning, _elementwise_seconds(pruning))


def _backend_for(pruning: Pruning, elementwise: float) -> str:
    if "cuda" in map(attrgetter("device"), pruning.order):
        return "cuda"
    chosen = current().backend
    return chosen if chosen != "auto" else "numba" if elementwise >= HUGE else "numpy"


def _elementwise_seconds(pruning: Pruning) -> float:
    return PER_ELEMENT * sum(
        x.size for x in pruning.order if x.shape and x.requires_grad and isinstance(x.op, Elementwise)
    )


def choose(
    targets: Collection[Node], pruning: Pruning, seeds: Collection[Node], skip: Collection[Node]
) -> tuple[str, Compiled | None]:
    """The backend for a pass, and its compiled form if it has one or compiling it pays by now."""
    elementwise, size = _elementwise_seconds(pruning), len(pruning.order)
    backend, seconds = _backend_for(pruning, elementwise), elementwise + PER_NODE * size
    if backend == "numpy":
        if current().backend == "numpy":
            return backend, None
        seconds += _seconds_since_sample.pop(size, 0.0)
        if seconds < LARGE and size not in _compiled_sizes:
            _seconds_since_sample[size] = seconds
            return backend, None
    signature = Signature.of(pruning.order, [pruning.variables, targets, seeds, skip])
    history = _recall((signature, backend == "cuda"), pruning)
    history.passes += 1
    history.seconds += seconds
    if not history.is_tried and (backend != "numpy" or _pays(history, elementwise, size)):
        examples = [node.value for node in pruning.order]
        history.compiled = _compile(signature, "cuda" if backend == "cuda" else "numba", examples)
        history.is_tried = True
        _compiled_sizes.add(size)
    return backend, history.compiled


def _pays(history: History, elementwise: float, size: int) -> bool:
    compiling = COMPILING + COMPILING_PER_NODE * size
    return history.passes >= PASSES and (elementwise >= LARGE or history.seconds >= compiling)


def _recall(key: Hashable, pruning: Pruning) -> History:
    """The history for `key`. To make room, the one that was seen longest ago is dropped."""
    history = _histories.get(key) or _histories.setdefault(key, History())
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


def _compile(signature: Signature, backend: str, examples: list[Any]) -> Compiled | None:
    """The backward pass of every graph with this signature, or None if a rule needs to see values."""
    nodes, (variables, targets, outputs, skip) = signature.graph()
    starts = [Node(ARGUMENT, (), {}, node.shape, node.dtype, device=node.device) for node in outputs]
    seeds = dict(zip(outputs, map(Tensor, starts), strict=True))
    try:
        with scoped(deferred=True, tape=None, no_grad=False), np.errstate(all="ignore"):
            visits = pull_back(Pruning(outputs, variables), seeds, as_tensor, skip=set(skip))
            found = {visit.node: to_node(visit.gradient) for visit in visits}
    except JitError:
        return None
    reached = [at for at, node in enumerate(targets) if node in found]
    program = Program([found[targets[at]] for at in reached], backend, [*nodes, *starts], examples, after_numpy=True)
    return Compiled(program, reached)
