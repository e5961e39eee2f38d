"""Turn a backward pass into numbers, on the backend that the user chose."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator
from typing import Any

import numpy as np

from gradwalk.engine.backends.program import Program
from gradwalk.engine.backward import Visit, as_tensor, as_value, pull_back
from gradwalk.engine.node import Node
from gradwalk.engine.op import Elementwise
from gradwalk.engine.prune import Pruning
from gradwalk.engine.recording import constant
from gradwalk.engine.scope import current, scoped
from gradwalk.engine.tensor import Tensor, to_node
from gradwalk.engine.trees import leaves, rebuild

# `auto` takes Numba from this many elements of elementwise work: about what NumPy does while Numba starts up.
LARGE = 300_000_000


def backend_for(pruning: Pruning) -> str:
    chosen = current().backend
    if chosen != "auto":
        return chosen
    work = sum(node.size for node in pruning.reached if isinstance(node.op, Elementwise))
    return "numba" if work >= LARGE else "numpy"


def run_backward(
    pruning: Pruning,
    seeds: dict[Node, Any],
    keep: Callable[[Iterator[Visit]], Any],
    wanted: Container[Node] | None = None,
    skip: Container[Node] = (),
) -> Any:
    """Run a backward pass, and return the arrays that `keep` picks from its visits, in a list or a dict.

    The numpy backend runs the rules straight on arrays, which costs half as much as building their graph.
    """
    backend = backend_for(pruning)
    if backend == "numpy":
        with np.errstate(all="ignore"):
            return keep(pull_back(pruning, seeds, as_value, wanted, skip))
    with scoped(deferred=True, tape=None, no_grad=False), np.errstate(all="ignore"):
        tensors = {node: Tensor(constant(seed)) for node, seed in seeds.items()}
        kept = keep(pull_back(pruning, tensors, as_tensor, wanted, skip))
        outputs = [to_node(leaf) for leaf in leaves(kept)]
    return rebuild(kept, Program(outputs, backend).run())


def gradients_at(nodes: Container[Node]) -> Callable[[Iterator[Visit]], dict[Node, Any]]:
    return lambda visits: {visit.node: visit.gradient for visit in visits if visit.node in nodes}
