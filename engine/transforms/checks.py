"""Compare a gradient with finite differences."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from gradwalk.engine import pytrees
from gradwalk.engine.core.node import Variable
from gradwalk.engine.core.record import to_node
from gradwalk.engine.core.scope import no_grad, scoped
from gradwalk.engine.core.tensor import Tensor
from gradwalk.engine.errors import GradwalkError, at_line, warn
from gradwalk.engine.tracking.locations import here
from gradwalk.engine.transforms.backward import why_nothing_arrives
from gradwalk.engine.transforms.linearize import Linearization, named_arguments

MOST_ELEMENTS = 64  # Of each array, nudged one at a time. One nudge of the whole array covers the others.


class Tolerances(NamedTuple):
    eps: float  # The size of a nudge.
    rtol: float
    atol: float


def check_grads(f: Callable[..., Any], args: Sequence[Any], tolerances: Tolerances) -> None:
    """`gw.check_grads` for a function of arrays or of gradwalk's tensors."""
    named = named_arguments(f, args)
    floats = {i: value for i, (_, leaf) in enumerate(named) if (value := _as_float64(leaf)) is not None}
    if not floats:
        raise GradwalkError(at_line("check_grads needs at least one float argument. Write 3.0 for 3."))

    def weighted(values: dict[int, Any]) -> Any:
        result = f(*pytrees.rebuild(args, [values.get(i, leaf) for i, (_, leaf) in enumerate(named)]))
        parts, rng = pytrees.leaves(result), np.random.default_rng(0)
        if len(parts) == 1 and np.size(parts[0]) == 1:
            return np.sum(parts[0])
        return sum(np.sum(part * rng.uniform(0.5, 1.5, np.shape(part))) for part in parts)

    def nudged(i: int, step: np.ndarray) -> float:
        values = {j: Tensor(to_node(value + step if j == i else value)) for j, value in floats.items()}
        return float(to_node(weighted(values)).value)

    with scoped(tape=None), no_grad():
        run = Linearization(weighted, [floats], [0], {})
        gradients = run.pull([1.0])
        for (i, value), node in zip(floats.items(), run.variables, strict=True):
            gradient = np.asarray(gradients.get(node, np.zeros(value.shape)))
            hint = functools.partial(_hint, run, node)
            compare(named[i][0], gradient, functools.partial(nudged, i), float(run.result.value), tolerances, hint)
            if value.size and not run.pruning.arrives_at(node):
                warn(f"{named[i][0]} gets no gradient at all. {why_nothing_arrives(run.pruning, node)}", here())


def compare(
    name: str,
    gradient: np.ndarray,
    nudged: Callable[[np.ndarray], float],
    loss: float,
    tolerances: Tolerances,
    hint: Callable[[], str],
) -> None:
    """Raise AssertionError unless `gradient` predicts `nudged`, the loss after a step of that argument."""
    eps, rtol, atol = tolerances
    noise = 8 * np.finfo(float).eps * abs(loss) / eps
    for spot, direction in _directions(gradient.shape):
        measured = (nudged(eps * direction) - nudged(-eps * direction)) / (2 * eps)
        claimed = float(np.sum((gradient * direction)[direction != 0]))
        if not abs(claimed - measured) <= atol + noise + rtol * abs(measured):
            message = f"the gradient of {name}{spot} is {claimed:.8g}, but a nudge gives {measured:.8g}."
            raise AssertionError(at_line(f"{message} {hint()}"))


def _as_float64(leaf: Any) -> np.ndarray | None:
    value = np.asarray(leaf.node.value if isinstance(leaf, Tensor) else leaf)
    return value.astype(np.float64) if value.dtype.kind == "f" else None


def _directions(shape: tuple[int, ...]) -> Iterator[tuple[str, np.ndarray]]:
    """Single elements, each with its index as text, then one direction that moves them all."""
    rng, size = np.random.default_rng(0), math.prod(shape)
    for flat in np.sort(rng.permutation(size)[:MOST_ELEMENTS]):
        spot = str([int(i) for i in np.unravel_index(flat, shape)]) if shape else ""
        yield spot, np.eye(1, size, flat).reshape(shape)
    if size > MOST_ELEMENTS:
        yield ", along a random direction,", rng.normal(size=shape)


def _hint(run: Linearization, variable: Variable) -> str:
    for event in variable.escapes.values():
        if event.carried:
            return f"{event.text} ({event.place}) takes it out of the graph. {event.advice}"
    for node in run.pruning.order:
        if node.op.is_user_rule and node in run.pruning.reached:
            return f"Check the rule of {node.op.name}."
        if node.cut == "detached" and node in run.pruning.dependent and not node.call:
            return f"A detach ({node.place}) stops the gradient, but not a nudge."
    return "The point may lie on a kink or a jump, where finite differences mean little."
