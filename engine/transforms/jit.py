"""Trace a function once for each set of shapes and dtypes, and run its graph as fused kernels."""

from __future__ import annotations

import contextlib
import functools
import gc
import operator
import warnings
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np

from gradwalk.engine import pytrees
from gradwalk.engine.arrays import check_dtype
from gradwalk.engine.backends.devices import check_device
from gradwalk.engine.backends.eager import refuse_captured
from gradwalk.engine.backends.keys import as_key
from gradwalk.engine.backends.program import Program
from gradwalk.engine.core.builtin_ops import ARGUMENT
from gradwalk.engine.core.node import Node, ancestors, by_age, next_serial
from gradwalk.engine.core.record import to_node
from gradwalk.engine.core.scope import Scope, current, use_scope
from gradwalk.engine.core.tensor import Tensor
from gradwalk.engine.errors import GradwalkError, at_line
from gradwalk.engine.tracking.locations import here
from gradwalk.engine.transforms.linearize import deliver

BACKEND_OF = {"cpu": "numba", "cuda": "cuda"}
MOST_TRACES = 256  # For each function. The oldest is dropped first.

_shape_and_dtype = operator.attrgetter("shape", "dtype")


def jit(f: Callable[..., Any], device: str = "cpu") -> Callable[..., Any]:
    """Compile `f` with Numba, for "cpu" or "cuda". NumPy arrays go in and come out; tensors on the GPU stay there.

    Arrays and floats are traced. Any other argument, such as an int, is fixed, and a new value traces again,
    as does a change inside an object.
    An array that `f` captures is frozen as it was at the first call.
    """
    check_device(device)
    traces: dict[Hashable, TracedFunction] = {}

    @functools.wraps(f)
    def compiled(*args: Any, **kwargs: Any) -> Any:
        scope, given = current(), _Arguments()
        whole = (args, kwargs) if kwargs else args
        key = given.read(whole), bool(kwargs)
        if scope.deferred or (given.has_gradient and not scope.no_grad):
            return _inline(f, args, kwargs)  # Something further out differentiates or compiles this call.
        if scope.tape:  # A walk needs every value.
            return pytrees.map_leaves(_plain, _inline(f, args, kwargs))
        trace = traces.get(key)
        if trace is None:
            with _without_garbage_collection():
                trace = TracedFunction(f, args, kwargs, BACKEND_OF[device], given.values)
            traces[_Arguments().read(whole), bool(kwargs)] = trace  # Tracing may have left a tensor in an object.
            for stale in list(traces)[:-MOST_TRACES]:
                traces.pop(stale, None)
        return trace.run(given.values)

    return compiled


@contextlib.contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Pause the collector. While a long graph is built, it would search all the nodes again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class _Arguments:
    """Reads the arguments of one call. A small graph runs in microseconds, so this must not take longer."""

    def __init__(self) -> None:
        self.values: list[Any] = []
        self.has_gradient = False

    def read(self, x: Any) -> Hashable:
        """Collect the values in `x` that are traced, and return all that a trace depends on."""
        if type(x) is np.ndarray:
            self.values.append(x)
            return x.shape, x.dtype
        if isinstance(x, (list, tuple)):
            kinds = set(map(type, x))
            if kinds != {np.ndarray} and kinds != {float}:
                return type(x), *map(self.read, x)
            self.values += x
            return (type(x), len(x)) if float in kinds else (type(x), *map(_shape_and_dtype, x))
        if isinstance(x, dict):
            return dict, tuple(x), *map(type, x), *map(self.read, x.values())
        if isinstance(x, Tensor):
            self.values.append(x.node.value)
            self.has_gradient |= x.node.requires_grad
            return x.shape, x.dtype, x.device
        if _is_traced(x):
            self.values.append(x if type(x) is float else to_node(x).value)
            return float if type(x) is float else (x.shape, x.dtype)
        if not isinstance(x, Hashable):
            message = f"gw.jit would fix this {type(x).__name__}, but it is not hashable, so it is likely to change."
            raise GradwalkError(at_line(f"{message} Pass its arrays and numbers in a list or a dict."))
        return "fixed", as_key(x)


class TracedFunction:
    """The graph of one call, made from arguments that have a shape and a dtype but no value."""

    def __init__(
        self, f: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], backend: str, values: list[Any]
    ) -> None:
        self.arguments: list[Node] = []
        with use_scope(Scope(deferred=True, jit_start=next_serial(), in_transform=True)):
            args, kwargs = pytrees.map_leaves(self._stand_in, (args, kwargs))
            result = pytrees.map_leaves(lambda x: to_node(x) if _is_traced(x) else x, _call_and_check(f, args, kwargs))
            outputs = tuple(leaf for leaf in pytrees.leaves(result) if isinstance(leaf, Node))
            refuse_captured(outputs)
        if any(node.device != "cpu" for node in ancestors([*outputs, *self.arguments], lambda node: node.inputs)):
            backend = "cuda"
        self.program = Program(outputs, backend, self.arguments, values)
        self.assemble = pytrees.assembler(result, lambda leaf: isinstance(leaf, Node))
        self.on_device = [position for position, node in enumerate(outputs) if node.device != "cpu"]
        shared = {*self.program.shared, *self.program.loose_numbers}
        self.to_copy = sorted(shared.difference(self.on_device))

    def _stand_in(self, x: Any) -> Any:
        if not _is_traced(x):
            return x
        like = x if isinstance(x, Tensor) else np.asarray(x)
        check_dtype(like.dtype)
        dtype, device = like.dtype.newbyteorder("="), like.device
        self.arguments.append(Node(ARGUMENT, (), {}, like.shape, dtype, weak=type(x) is float, device=device))
        return Tensor(self.arguments[-1])

    def run(self, values: list[Any]) -> Any:
        results = self.program.run(values)
        for position in self.to_copy:
            results[position] = np.array(results[position])[()]
        for position in self.on_device:
            results[position] = deliver(results[position], nested=False)
        return self.assemble(results)


def _inline(f: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Call `f` on handles of its own, as tracing would: a write to an argument stays inside."""
    args, kwargs = pytrees.map_leaves(
        lambda x: Tensor(to_node(x)) if isinstance(x, Tensor | np.ndarray) else x, (args, kwargs)
    )
    return _call_and_check(f, args, kwargs)


def _call_and_check(f: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Warn if `f` changes an argument and does not return it. Without `jit`, the caller would see that change."""

    def nodes_in(tree: Any) -> list[Node]:
        return [leaf.node for leaf in pytrees.leaves(tree) if isinstance(leaf, Tensor)]

    before = set(nodes_in((args, kwargs)))
    result = f(*args, **kwargs)
    if lost := set(nodes_in((args, kwargs))).difference(before, nodes_in(result)):
        place = min(lost, key=by_age).place or here()
        message = (
            "under gw.jit, a change to an argument stays inside the function. Return the new value, or .copy() first."
        )
        warnings.warn_explicit(at_line(message, place), UserWarning, *place.written)
    return result


def _plain(x: Any) -> Any:
    return deliver(x, nested=False) if isinstance(x, Tensor) and not x.node.requires_grad else x


def _is_traced(x: Any) -> bool:
    return isinstance(x, Tensor | np.ndarray | np.number | np.bool_ | float)
