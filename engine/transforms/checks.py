"""Compare a gradient with finite differences."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from gradwalk.engine import trees
from gradwalk.engine.errors import GradwalkError, at_line, warn
from gradwalk.engine.places import here
from gradwalk.engine.scope import scoped
from gradwalk.engine.tensor import Tensor, to_node
from gradwalk.engine.transforms.accumulate import why_nothing_arrives
from gradwalk.engine.transforms.linearize import Linearization, parameter_name

MOST_ELEMENTS = 64  # Of each array, nudged one at a time. One nudge of the whole array covers the others.


def check_grads(f: Callable[..., Any], *args: Any, eps: float = 1e-6, rtol: float = 1e-5, atol: float = 1e-7) -> None:
    """Raise AssertionError unless the gradient of `f` agrees with central differences at `args`.

    Every float argument is checked, in float64. A result with several elements is weighted at random into one
    number. An argument that no gradient reaches agrees with finite differences too, so that gets a warning.
    """
    named = [pair for i, arg in enumerate(args) for pair in trees.named_leaves(arg, parameter_name(f, i))]
    floats = {i: value for i, (_, leaf) in enumerate(named) if (value := _as_float64(leaf)) is not None}
    if not floats:
        raise GradwalkError(at_line("check_grads needs at least one float argument. Write 3.0 for 3."))

    def weighted(values: dict[int, Any]) -> Any:
        result = f(*trees.rebuild(args, [values.get(i, leaf) for i, (_, leaf) in enumerate(named)]))
        parts, rng = trees.leaves(result), np.random.default_rng(0)
        if len(parts) == 1 and np.size(parts[0]) == 1:
            return np.sum(parts[0])
        return sum(np.sum(part * rng.uniform(0.5, 1.5, np.shape(part))) for part in parts)

    def nudged(i: int, step: np.ndarray) -> float:
        values = {j: Tensor(to_node(value + step if j == i else value)) for j, value in floats.items()}
        return float(to_node(weighted(values)).value)

    with scoped(tape=None):
        run = Linearization(weighted, [floats], [0], {})
        gradients = run.pull([1.0]) if not run.is_nested() else _values(run.pull([1.0]))
        noise = 8 * np.finfo(float).eps * abs(float(run.result.value)) / eps
        for (i, value), node in zip(floats.items(), run.variables, strict=True):
            gradient = gradients.get(node, np.zeros(value.shape))
            for where, direction in _directions(value.shape):
                measured = (nudged(i, eps * direction) - nudged(i, -eps * direction)) / (2 * eps)
                claimed = float(np.sum(gradient, where=direction != 0) if where else np.sum(gradient * direction))
                if not abs(claimed - measured) <= atol + noise + rtol * abs(measured):
                    element = named[i][0] + (where.strip() if where else ", along a random direction,")
                    message = f"the gradient of {element} is {claimed:.8g}, but nudging it gives {measured:.8g}."
                    raise AssertionError(at_line(message + _hint(run, node)))
            if value.size and node not in run.pruning.reached | run.pruning.zeroed:
                warn(f"{named[i][0]} gets no gradient at all. {why_nothing_arrives(run.pruning, node)}", here())


def _values(gradients: dict[Any, Any]) -> dict[Any, Any]:
    return {node: to_node(gradient).value for node, gradient in gradients.items()}


def _as_float64(leaf: Any) -> np.ndarray | None:
    value = np.asarray(leaf.node.value if isinstance(leaf, Tensor) else leaf)
    return value.astype(np.float64) if value.dtype.kind == "f" else None


def _directions(shape: tuple[int, ...]) -> Any:
    """Single elements, each with its index as text, then one direction that moves them all."""
    rng, size = np.random.default_rng(0), int(np.prod(shape))
    for flat in np.sort(rng.permutation(size)[:MOST_ELEMENTS]):
        index = ", ".join(map(str, np.unravel_index(flat, shape))) if shape else ""
        yield f"[{index}]" if shape else " ", np.eye(1, size, flat).reshape(shape)
    if size > MOST_ELEMENTS:
        yield "", rng.normal(size=shape)


def _hint(run: Linearization, node: Any) -> str:
    for event in node.escapes.values():
        if event.carried:
            return f" {event.text} on line {event.place.line} takes it out of the graph. {event.advice}"
    for step in run.pruning.order:
        if step.op.is_user_rule and step in run.pruning.reached:
            return f" Check the rule of {step.op.name}."
        if step.cut == "detached" and step in run.pruning.dependent and not step.call:
            return f" The gradient is cut on line {step.place.line if step.place else '?'}, but a nudge gets through."
    return " The point may lie on a kink or a jump, where finite differences mean little."
