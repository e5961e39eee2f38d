"""`gw.record`, `gw.walk`, `gw.assert_gradients` and `gw.check_grads`, for gradwalk's tensors and for PyTorch's."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gradwalk.build.walk import build_walk
from gradwalk.engine import pytrees
from gradwalk.engine.core.node import Variable
from gradwalk.engine.core.record import to_node
from gradwalk.engine.core.scope import current, scoped
from gradwalk.engine.core.tensor import Tensor
from gradwalk.engine.errors import GradwalkError, JitError, at_line
from gradwalk.engine.tracking import tape as taping
from gradwalk.engine.tracking.tape import Query, Tape
from gradwalk.engine.transforms import checks
from gradwalk.engine.transforms.backward import seed_for
from gradwalk.engine.transforms.linearize import as_variables, named_arguments
from gradwalk.frontends.tensors.recording import TensorRecording
from gradwalk.model import Walk
from gradwalk.model.finding import UNUSABLE


@contextlib.contextmanager
def record() -> Iterator[None]:
    """Keep the whole graph of the block, so that `walk` can show what lies behind a cut and what is unused."""
    with taping.record(), _pytorch().recording() if "torch.autograd" in sys.modules else contextlib.nullcontext():
        yield


def _pytorch() -> Any:
    from gradwalk.build import pytorch_api

    return pytorch_api


def _has_pytorch(tree: Any) -> bool:
    """Whether there is one of PyTorch's tensors or modules in `tree`."""
    torch = sys.modules.get("torch") if "torch.autograd" in sys.modules else None
    return torch is not None and any(isinstance(x, torch.Tensor | torch.nn.Module) for x in pytrees.leaves(tree))


def check_grads(f: Callable[..., Any], *args: Any, eps: float = 1e-6, rtol: float = 1e-5, atol: float = 1e-7) -> None:
    """Raise AssertionError unless the gradient of `f` agrees with central differences at `args`.

    Every float argument is checked, in float64. A result with several elements is weighted at random into one
    number. An argument that no gradient reaches agrees with finite differences too, so that gets a warning.
    """
    check = _pytorch().check_grads if _has_pytorch(args) else checks.check_grads
    check(f, args, checks.Tolerances(eps, rtol, atol))


def walk(loss: Any, *args: Any) -> Walk:
    """The backward pass of `loss`, or of `f(*args)` with its float arguments as variables. `.grad` is not touched.

    To see all that lies behind a cut, and what is unused, give a function or compute `loss` inside `gw.record()`.
    """
    if current().deferred:
        raise JitError(at_line("gw.walk needs values, so it cannot run inside gw.jit. Call it on the plain function."))
    if _has_pytorch([loss, args]):
        return _pytorch().walk(loss, args)
    tape: Tape | None
    if callable(loss):
        query, tape = _record_call(loss, args)
    elif isinstance(loss, Tensor) and not args:
        query, tape = Query(loss.node, seed_for(loss.node)), loss.tape
    else:
        raise GradwalkError(at_line(f"gw.walk takes a loss, or a function and its arguments. {_not_a_tensor(loss)}"))
    watched = current().tape
    if watched and watched.watcher and not current().in_transform:
        watched.watcher(query, tape or watched)
    return build_walk(TensorRecording(query, tape))


def _record_call(f: Callable[..., Any], args: tuple[Any, ...]) -> tuple[Query, Tape]:
    outer = current().tape
    tape = Tape(editor=outer.editor if outer else None)
    variables: list[Variable] = []

    def prepare(path: str, leaf: Any) -> Any:
        if isinstance(leaf, Tensor) and leaf.is_variable:
            tape.add_variable(leaf.node)  # type: ignore[arg-type]
        is_float = isinstance(leaf, float | np.ndarray | np.floating) and np.asarray(leaf).dtype.kind == "f"
        return as_variables(leaf, path, variables) if is_float else leaf

    with scoped(tape=tape):
        arguments = pytrees.rebuild(args, [prepare(*pair) for pair in named_arguments(f, args)])
    with scoped(tape=tape, no_grad=False, in_transform=True):
        result = f(*arguments)
        if result is None:
            raise GradwalkError(at_line("the function returned None. Return the loss."))
        output = to_node(result)
    return Query(output, seed_for(output), tuple(variables)), tape


def assert_gradients(loss: Any, params: Any) -> None:
    """For your own tests: raise AssertionError, with the cause, unless each of `params` gets a usable gradient.

    `params` is a variable, or a list, tuple or dict of them, or a PyTorch module. A gradient is unusable if it is
    missing, all zeros, NaN or infinite, mostly lost to underflow, or misses a path that left the graph.
    `.grad` is not touched.
    """
    if _has_pytorch(loss):
        _pytorch().assert_gradients(loss, params)
        return
    named = list(pytrees.named_leaves(params if isinstance(params, Tensor | dict) else list(params), "params"))
    if not named:
        raise GradwalkError(at_line("assert_gradients was given no parameters to check."))
    for path, leaf in named:
        if not isinstance(leaf, Tensor) or not leaf.is_variable:
            is_computed = isinstance(leaf, Tensor) and leaf.node.place and leaf.node.op.name != "constant"
            why = (
                f"it is the result of {leaf.node.op.name} ({leaf.node.place})"
                if is_computed
                else "it does not ask for one"
            )
            raise AssertionError(f"{path} gets no gradient: {why}. Make it with gw.tensor(…, requires_grad=True).")
    output = to_node(loss)
    variables = tuple(leaf.node for _, leaf in named)
    query = Query(output, seed_for(output), variables, only_arguments=True)
    result = build_walk(TensorRecording(query, loss.tape if isinstance(loss, Tensor) else None))
    faults = [finding.message for finding in result.findings if finding.kind in UNUSABLE]
    if faults:
        raise AssertionError("\n".join(faults))


def _not_a_tensor(loss: Any) -> str:
    if isinstance(loss, Tensor):
        return "A tensor needs no arguments."
    return f"This is a plain {type(loss).__name__}: if it came from tensors, they left the graph on the way."
