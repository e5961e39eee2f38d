"""Trace a function once for each set of shapes and dtypes, and run its graph as fused kernels."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from gradwalk.engine import trees
from gradwalk.engine.backends.program import Program
from gradwalk.engine.errors import GradwalkError, at_line
from gradwalk.engine.node import Node, next_serial
from gradwalk.engine.op import ARGUMENT
from gradwalk.engine.recording import check_dtype, refuse_captured
from gradwalk.engine.scope import Scope, current, entered
from gradwalk.engine.tensor import Tensor, to_node
from gradwalk.engine.transforms.linearize import deliver

BACKEND_OF = {"cpu": "numba", "cuda": "cuda"}
MOST_TRACES = 256  # For each function. The oldest is dropped first.


def jit(f: Callable[..., Any], device: str = "cpu") -> Callable[..., Any]:
    """Compile `f` with Numba, for "cpu" or "cuda". NumPy arrays go in and come out.

    Arrays and floats are traced. Any other argument, such as an int, is fixed, and a new value traces again.
    An array that `f` captures is frozen as it was at the first call.
    """
    if device not in BACKEND_OF:
        raise GradwalkError(at_line(f'jit compiles for "cpu" or "cuda", not {device!r}.'))
    traces: dict[Hashable, Trace] = {}

    @functools.wraps(f)
    def compiled(*args: Any, **kwargs: Any) -> Any:
        scope, given = current(), trees.leaves([args, kwargs])
        if scope.deferred or (not scope.no_grad and any(isinstance(x, Tensor) and x.node.carries for x in given)):
            return _inline(f, args, kwargs)  # Something further out differentiates or compiles this call.
        if scope.tape:  # A walk needs every value.
            return trees.map_leaves(_plain, _inline(f, args, kwargs))
        values = [x.numpy() if isinstance(x, Tensor) else x for x in given]
        key = trees.outline([args, kwargs]), tuple(map(_signature, values))
        trace = traces.get(key)
        if trace is None:
            traces[key] = trace = Trace(f, trees.rebuild([args, kwargs], values), BACKEND_OF[device])
            if len(traces) > MOST_TRACES:
                traces.pop(next(iter(traces)), None)
        return trace.run([value for value in values if _is_traced(value)])

    return compiled


class Trace:
    """The graph of one call, made from arguments that have a shape and a dtype but no value."""

    def __init__(self, f: Callable[..., Any], call: Any, backend: str) -> None:
        self.arguments: list[Node] = []
        with entered(Scope(deferred=True, jit_start=next_serial(), in_transform=True)):
            args, kwargs = trees.map_leaves(self._stand_in, call)
            result = f(*args, **kwargs)
            self.result = trees.map_leaves(lambda x: to_node(x) if _is_traced(x) else x, result)
            outputs = tuple(leaf for leaf in trees.leaves(self.result) if isinstance(leaf, Node))
            refuse_captured(outputs)
        self.program = Program(outputs, backend)

    def _stand_in(self, value: Any) -> Any:
        if not _is_traced(value):
            return value
        array = np.asarray(value)
        check_dtype(array.dtype)
        dtype = array.dtype.newbyteorder("=")
        self.arguments.append(Node(ARGUMENT, (), {}, array.shape, dtype, weak=type(value) is float))
        return Tensor(self.arguments[-1])

    def run(self, values: list[Any]) -> Any:
        pairs = zip(self.arguments, values, strict=True)
        results = self.program.run({node: x if node.weak else np.asarray(x, node.dtype) for node, x in pairs})
        fresh = set(self.program.fresh)

        def own(node: Node, result: Any) -> Any:
            """A result that might share memory with an argument, a constant or another result is copied."""
            if node in fresh and node.shape:
                fresh.remove(node)
                return result
            return deliver(result, nested=False)

        supply = map(own, self.program.outputs, results)
        return trees.map_leaves(lambda leaf: next(supply) if isinstance(leaf, Node) else leaf, self.result)


def _inline(f: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Call `f` on handles of its own, as tracing would: a write to an argument stays inside."""
    is_array = lambda x: isinstance(x, Tensor | np.ndarray)  # noqa: E731
    args, kwargs = trees.map_leaves(lambda x: Tensor(to_node(x)) if is_array(x) else x, (args, kwargs))
    return f(*args, **kwargs)


def _plain(x: Any) -> Any:
    return deliver(x, nested=False) if isinstance(x, Tensor) and not x.node.carries else x


def _is_traced(x: Any) -> bool:
    return isinstance(x, Tensor | np.ndarray | np.number | np.bool_ | float)


def _signature(x: Any) -> Hashable:
    if _is_traced(x):
        return float if type(x) is float else (x.shape, x.dtype)
    if not isinstance(x, Hashable):
        raise GradwalkError(
            at_line(f"gw.jit cannot take a {type(x).__name__}. Pass arrays, or lists or dicts of them.")
        )
    return type(x), x
