"""Make nodes. Every op that a Tensor performs passes through `record_op`."""

from __future__ import annotations

from typing import Any

import numpy as np

from gradwalk.engine.errors import JitError, NotDifferentiableError, at_line
from gradwalk.engine.forgetting import forget
from gradwalk.engine.node import Node, Variable
from gradwalk.engine.op import CONSTANT, VARIABLE, Op
from gradwalk.engine.places import here
from gradwalk.engine.scope import current

CALLERS = 12  # How many calls out a walk looks, to name the result of `h = layer(x)` and to fold it.
WEAK_DTYPES = {int: np.dtype(np.int64), float: np.dtype(np.float64)}


def record_op(op: Op, inputs: tuple[Node, ...], params: dict[str, Any]) -> Node:
    scope = current()
    if scope.deferred:
        refuse_captured(inputs)
        value = None
        shape, dtype = op.result_type(inputs, params)
    else:
        values = [source.value for source in inputs]
        if any(value is None for value in values):
            raise JitError(at_line("this tensor was made inside gw.jit and has no value. Return it from there."))
        value = op.forward(*values, **params)
        shape, dtype = value.shape, value.dtype

    place = here(CALLERS if scope.tape else 0)
    node = Node(op, inputs, params, shape, dtype, value, place, scope.call, scope.origin)
    if dtype.kind == "f":
        node.cut = op.cut or ("detached" if scope.no_grad else None)
        node.carries = node.cut is None and any(source.carries for source in inputs)
    else:
        check_dtype(dtype)
        node.cut = op.cut or "int_dtype"

    if scope.tape:
        scope.tape.add(node)
    elif not node.carries and not scope.deferred:
        forget(node)
    return node


def constant(data: Any) -> Node:
    """A node for a plain number or array. The array is copied, so that changing it later changes no gradient."""
    if type(data) in WEAK_DTYPES:
        node = Node(CONSTANT, (), {}, (), WEAK_DTYPES[type(data)], data, weak=True)
    else:
        value = as_array(data)
        node = Node(CONSTANT, (), {}, value.shape, value.dtype, value)
    call = current().call
    if call and id(data) not in call.argument_ids:
        node.call = call
    return node


def make_input(source: Node, name: str | None, requires_grad: bool) -> Node:
    """A variable or a named constant that the user asked for. This is where a what-if changes it."""
    scope, place = current(), here(CALLERS)
    params = {"name": name}
    if scope.tape and scope.tape.editor and not scope.call and not source.carries and not scope.in_transform:
        value, requires_grad, params["input_key"] = scope.tape.editor(np.asarray(source.value), requires_grad, place)
        source = Node(CONSTANT, (), {}, value.shape, value.dtype, value)
    if not requires_grad:
        return Node(CONSTANT, (), params, source.shape, source.dtype, source.value, place, scope.call)
    node = variable(source, name)
    node.params = params
    return node


def variable(source: Node, name: str | None) -> Variable:
    """A fresh variable with the value of `source`. A gradient from further out flows on to `source`."""
    scope = current()
    refuse_captured((source,))
    inputs = () if source.op is CONSTANT else (source,)
    value = None if source.value is None else np.asarray(source.value)
    node = Variable(VARIABLE, inputs, {"name": name}, source.shape, source.dtype, value, here(CALLERS))
    node.carries = source.dtype.kind == "f"
    node.cut = None if node.carries else "int_dtype"
    if scope.tape:
        scope.tape.variables.add(node)
    return node


def as_array(data: Any, dtype: Any = None) -> np.ndarray:
    if type(data).__name__ == "MaskedArray":
        raise NotDifferentiableError(at_line("a masked array would lose its mask. Use np.where(mask, 0, data)."))
    value = np.array(data, dtype)
    check_dtype(value.dtype)
    return value if value.dtype.isnative else value.astype(value.dtype.newbyteorder())


def check_dtype(dtype: np.dtype) -> None:
    if dtype.kind == "c":
        message = "complex numbers are not supported. Keep the real and imaginary parts in two float tensors."
        raise NotDifferentiableError(at_line(message))
    if dtype.kind not in "fiub" or dtype.itemsize > 8:
        message = f"a tensor holds float16, float32, float64, integers or bool, not {dtype}. Convert the data first."
        raise NotDifferentiableError(at_line(message))


def refuse_captured(nodes: tuple[Node, ...]) -> None:
    """`jit` would freeze a variable from outside, and ignore every later update to it."""
    start = current().jit_start
    if start and any(node.carries and node.serial < start for node in nodes):
        message = "gw.jit cannot use a variable from outside the function. Pass it in as an argument."
        raise JitError(at_line(message))
