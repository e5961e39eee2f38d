"""The numpy backend: run a graph one NumPy call at a time. The other backends must agree with it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from gradwalk.engine.backends.device_array import on_host
from gradwalk.engine.backends.instruction import Instruction
from gradwalk.engine.backends.memory_ops import VIEW
from gradwalk.engine.core.builtin_ops import ARGUMENT
from gradwalk.engine.core.node import Node, ancestors
from gradwalk.engine.errors import JitError, at_line


def pending(outputs: Sequence[Node]) -> list[Node]:
    """The nodes that must be computed to get `outputs`, inputs first."""
    return [node for node in _back_to_values(outputs) if node.value is None and node.op is not ARGUMENT]


def _back_to_values(outputs: Sequence[Node]) -> list[Node]:
    return ancestors(outputs, lambda node: node.inputs if node.value is None else ())


class NumPyCall(Instruction):
    """One instruction of a program: a single node, computed by its op's NumPy function."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.inputs: Sequence[Node] = node.inputs
        self.outputs: Sequence[Node] = (node,)
        self.is_fresh = isinstance(node.op.forward, np.ufunc)

    def __call__(self, values: list[Any]) -> Sequence[Any]:
        result = self.node.op.forward(*values, **self.node.params)
        if getattr(result, "shape", ()) != self.node.shape:  # A kernel would read beyond it.
            raise JitError(at_line(f"the shape of {self.node.op.name} depends on values, so it cannot be compiled."))
        if self.node.weak:
            return (result.item(),)
        return (np.asarray(result) if type(result) in (int, float) else result,)  # Only a weak node holds a number.


class NumPyCalls(Instruction):
    """Some nodes of a lowered graph, with the views that they read, computed whole and one at a time."""

    def __init__(self, nodes: Iterable[Node], outputs: Sequence[Node]) -> None:
        views = ([*(x for x in node.inputs if x.op is VIEW), node] for node in nodes)
        self.calls = {node: NumPyCall(node) for with_views in views for node in with_views}
        self.sources = list(dict.fromkeys(x for node in self.calls for x in node.inputs if x not in self.calls))
        self.inputs: Sequence[Node] = self.sources  # The cuda plan swaps these for their copies on the host.
        self.outputs = outputs
        self.is_fresh = all(self.calls[node].is_fresh for node in outputs)

    def __call__(self, values: list[Any]) -> Sequence[Any]:
        known = dict(zip(self.sources, values, strict=True))
        for node, call in self.calls.items():
            (known[node],) = call([known[source] for source in node.inputs])
        # NumPy adds up a widened sum in the dtype of its terms.
        return [known[x] if x.op.forward is not np.sum else np.asarray(known[x], x.dtype)[()] for x in self.outputs]


def known_value(node: Node) -> Any:
    """The value of `node`, computed now if it was deferred. Inside `jit` it must not depend on an argument."""
    if node.value is not None:
        return on_host(node.value)
    values: dict[Node, Any] = {}
    for step in _back_to_values([node]):
        if step.op is ARGUMENT:
            raise JitError(
                at_line(
                    "this needs a value, but gw.jit traces with shapes and dtypes alone. Use np.where in place of "
                    "`if` or a mask index, and NumPy functions in place of math, float() or np.array([...]). "
                    "To look an argument up in a plain array, write gw.tensor(array)[index]."
                )
            )
        with np.errstate(all="ignore"):
            known = step.value is not None
            values[step] = (
                on_host(step.value) if known else NumPyCall(step)([values[source] for source in step.inputs])[0]
            )
    return values[node]
