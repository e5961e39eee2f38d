"""Helpers for dtypes and shapes. They take NumPy arrays and Tensors alike."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from gradwalk.engine.backends.device_array import DeviceArray
from gradwalk.engine.errors import NotDifferentiableError, at_line
from gradwalk.engine.pytrees import leaves

if TYPE_CHECKING:
    from gradwalk.engine.core.node import Node

Array: TypeAlias = Any  # A NumPy array, a number or a Tensor.
Shape: TypeAlias = tuple[int, ...]


def is_tensor(x: Any) -> bool:
    """Whether `x` is a Tensor. The modules that Tensor is built from cannot import the class."""
    return hasattr(x, "__gradwalk_op__")


def operand(x: Any) -> Array:
    """`x` as something that ops take. A list that holds tensors is stacked, so that it keeps its gradient."""
    if not isinstance(x, (list, tuple)):
        return x
    return np.stack([operand(part) for part in x]) if any(map(is_tensor, leaves(x))) else np.asarray(x)


def array(x: Any) -> Array:
    """A Tensor or a NumPy array, from anything that NumPy would take."""
    x = operand(x)
    if not is_tensor(x):
        return np.asarray(x)
    return x.astype(x.dtype) if x.node.weak else x  # A Python float that `jit` traces becomes a true float64.


def checked_copy(data: Any, dtype: Any = None) -> Array:
    """A new array that a node can hold. One on the GPU is never written to, and needs no copy."""
    if isinstance(data, DeviceArray):
        return data
    if type(data).__name__ == "MaskedArray":
        raise NotDifferentiableError(at_line("a masked array would lose its mask. Use np.where(mask, 0, data)."))
    value = np.array(data, dtype)
    check_dtype(value.dtype)
    return value if value.dtype.isnative else value.astype(value.dtype.newbyteorder())


def check_dtype(dtype: np.dtype) -> None:
    """Refuse a dtype that a tensor cannot hold."""
    if dtype.kind == "c":
        message = "complex numbers are not supported. Keep the real and imaginary parts in two float tensors."
        raise NotDifferentiableError(at_line(message))
    if dtype.kind not in "fiub" or dtype.itemsize > 8:
        message = f"a tensor holds float16, float32, float64, integers or bool, not {dtype}. Convert the data first."
        raise NotDifferentiableError(at_line(message))


def cast(x: Array, dtype: np.dtype) -> Array:
    return x if x.dtype == dtype else x.astype(dtype)


def working_dtype(dtype: np.dtype) -> np.dtype:
    """The dtype that rules and sums work in: float32 for float16, which stops counting at 2,048."""
    return np.dtype(np.float32) if dtype.type is np.float16 else dtype


def widened(x: Array) -> Array:
    """`x` in its working dtype."""
    return cast(x, working_dtype(x.dtype))


def summed_to(x: Array, shape: Shape) -> Array:
    """Undo a broadcast from `shape`, by adding up the copies."""
    if x.shape == shape:
        return x
    added = x.ndim - len(shape)
    stretched = [added + axis for axis, size in enumerate(shape) if size != x.shape[added + axis]]
    total = np.sum(widened(x), axis=(*range(added), *stretched), keepdims=bool(stretched))
    return total if total.shape == shape else np.reshape(total, shape)


def read_only(value: Any) -> np.ndarray:
    """A view of `value` that cannot be written to."""
    view = np.asarray(value).view()
    view.flags.writeable = False
    return view


def example(node: Node) -> np.ndarray:
    """An array like `node` that any op accepts: identity matrices, or zeros."""
    if node.ndim >= 2 and node.dtype.kind == "f":
        return np.broadcast_to(np.eye(node.shape[-2], node.shape[-1], dtype=node.dtype), node.shape)
    return zeros_view(node)


def zeros_view(like: Array) -> np.ndarray:
    """Zeros with the shape and dtype of `like`, in no memory: something to ask NumPy about shapes with."""
    return _zeros_view(like.shape, like.dtype)


@functools.lru_cache(maxsize=256)
def _zeros_view(shape: Shape, dtype: np.dtype) -> np.ndarray:
    return np.broadcast_to(np.zeros((), dtype), shape)


def no_elements(node: Node) -> Any:
    """An empty array or a Python number, which NumPy promotes just as it would `node`."""
    if node.weak:
        return node.dtype.type(1).item()
    return np.empty(0, node.dtype)
