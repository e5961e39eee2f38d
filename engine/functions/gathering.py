"""Functions that pick elements, perhaps more than once.

Most let NumPy do the thinking: run its function on an array of positions, and the result says what to pick.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from gradwalk.engine.arrays import Array, Shape, array, cast, operand, zeros_view
from gradwalk.engine.core.scope import current
from gradwalk.engine.core.tensor import Tensor
from gradwalk.engine.errors import NotDifferentiableError, at_line
from gradwalk.engine.functions.arguments import along, in_dtype, promotes_like, settings, tracked
from gradwalk.engine.numpy_api.dispatch import UFUNCS_AT, implements
from gradwalk.engine.ops.discrete import ARGSORT, PARTITION_ORDER
from gradwalk.engine.ops.elementwise import WHERE
from gradwalk.engine.ops.indexing import DIAGONAL, SCATTER, split_index
from gradwalk.engine.pytrees import leaves, rebuild


def _pick(a: Array, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Array:
    positions = function(np.arange(a.size).reshape(a.shape), *settings(args), **settings(kwargs))
    return np.ravel(a)[np.asarray(positions)]


def _picks_like(function: Callable[..., Any]) -> None:
    @implements(function)
    def picked(a: Any, *args: Any, **kwargs: Any) -> Array:
        return _pick(array(a), function, *args, **kwargs)


for _function in np.tile, np.repeat, np.delete:
    _picks_like(_function)


@implements(np.roll)
def roll(a: Any, shift: Any, axis: Any = None) -> Array:
    """Swap two slices along each axis. Stencils roll at every step, and slices compile far better than positions."""
    a, (shift, axis) = array(a), settings((shift, axis))
    np.roll(np.empty((0,) * a.ndim), shift, axis)  # Raises for shifts and axes that do not go together.
    rolled = np.ravel(a) if axis is None else a
    axes = normalize_axis_tuple(0 if axis is None else axis, rolled.ndim, allow_duplicate=True)
    for by, own in np.broadcast(shift, axes):
        if cut := rolled.size and -int(by) % rolled.shape[own]:
            rolled = np.concatenate([along(rolled, own, slice(cut, None)), along(rolled, own, slice(cut))], own)
    return np.copy(np.reshape(rolled, a.shape) if axis is None else rolled)


def _pick_among(parts: Sequence[Array], arrange: Callable[..., Any]) -> Array:
    """What `arrange(*parts)` gives, for a function that only moves the elements of several arrays."""
    ends = itertools.accumulate(part.size for part in parts)
    positions = [np.arange(end - part.size, end).reshape(part.shape) for part, end in zip(parts, ends, strict=True)]
    return np.concatenate(parts, axis=None)[arrange(*positions)]


@implements(np.insert)
def insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> Array:
    arr = array(arr)
    parts = [arr, in_dtype(values, arr.dtype)]
    return _pick_among(parts, lambda arr, values: np.insert(arr, settings(obj), values, axis))


@implements(np.block)
def block(arrays: Any) -> Array:
    return _pick_among(list(map(array, leaves(arrays))), lambda *parts: np.block(rebuild(arrays, parts)))


@implements(np.diagonal)
def diagonal(a: Array, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    return DIAGONAL(a, offset=operator.index(offset), axes=(axis1, axis2))


@implements(np.take)
def take(a: Any, indices: Any, axis: int | None = None, *, mode: str = "raise") -> Array:
    a, indices = (np.ravel(array(a)) if axis is None else array(a)), array(indices)
    length = a.shape[axis or 0]
    if indices.dtype == bool or indices.size == 0:
        indices = indices.astype(np.intp)
    if mode != "raise":
        indices = {"wrap": lambda: indices % length, "clip": lambda: np.clip(indices, 0, length - 1)}[mode]()
    taken = along(tracked(a), axis or 0, indices)
    return taken if indices.ndim else np.copy(taken)


@implements(np.take_along_axis)
def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Array:
    arr, axis = (np.ravel(array(arr)), 0) if axis is None else (array(arr), axis)
    return tracked(arr)[index_along_axis(arr.shape, indices, axis)]


def index_along_axis(shape: Shape, indices: Any, axis: int) -> tuple[Array, ...]:
    """The index that picks `indices` along one axis, and keeps each element's place along the others."""
    if np.ndim(indices) != len(shape):
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    if array(indices).dtype == bool:
        raise IndexError("`indices` must be an integer array")
    index = list(np.indices(shape, sparse=True))
    index[axis] = indices
    return tuple(index)


@implements(np.sort)
def sort(a: Array, axis: int | None = -1, kind: str | None = None, *, stable: bool | None = None) -> Array:
    return take_along_axis(a, ARGSORT(a, axis=axis, kind="stable"), axis)


@implements(np.partition)
def partition(a: Array, kth: Any, axis: int | None = -1) -> Array:
    a, axis = (np.ravel(a), 0) if axis is None else (a, axis)
    return take_along_axis(a, PARTITION_ORDER(a, kth=kth, axis=axis), axis)


@implements(np.where)
def where(condition: Any, *branches: Any) -> Any:
    if not branches:
        return np.nonzero(condition)
    x, y = map(operand, branches)
    is_mask = getattr(condition, "dtype", None) == np.dtype(bool)
    return WHERE(condition if is_mask else array(condition) != 0, x, y)


@implements(np.select)
def select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> Array:
    result = in_dtype(default, np.result_type(*map(promotes_like, [*choicelist, default])))
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        if array(condition).dtype != bool:
            raise TypeError("each condition must be a boolean array")
        result = where(condition, choice, result)
    return result


@implements(np.tril)
def tril(m: Array, k: int = 0) -> Array:
    return WHERE(np.tril(np.ones(m.shape[-2:], bool), k), m, m.dtype.type(0))


@implements(np.triu)
def triu(m: Array, k: int = 0) -> Array:
    return WHERE(np.triu(np.ones(m.shape[-2:], bool), k), m, m.dtype.type(0))


@implements(np.diag)
def diag(v: Array, k: int = 0) -> Array:
    if v.ndim == 2:
        return np.diagonal(v, k)
    (length,) = v.shape
    key, arrays = split_index((np.arange(length) + max(-k, 0), np.arange(length) + max(k, 0)))
    return SCATTER(v, *arrays, key=key, shape=(length + abs(k),) * 2)


@implements(np.pad)
def pad(array: Array, pad_width: Any, mode: Any = "constant", **kwargs: Any) -> Array:
    if mode in ("edge", "wrap", "reflect", "symmetric") and kwargs.get("reflect_type", "even") == "even":
        return _pick(array, np.pad, pad_width, mode, **kwargs)
    if mode != "constant" or any(isinstance(leaf, Tensor) for leaf in leaves(kwargs)):
        message = (
            "np.pad is differentiated with plain constants, or in the modes edge, wrap, reflect and symmetric. "
            "Build any other border with np.concatenate."
        )
        raise NotDifferentiableError(at_line(message))
    inside = np.pad(np.ones(array.shape, bool), pad_width)
    corner = np.unravel_index(np.argmax(inside), inside.shape) if array.size else (0,) * array.ndim
    result = tracked(np.pad(zeros_view(array), pad_width, **kwargs))
    result[tuple(slice(start, start + size) for start, size in zip(corner, array.shape, strict=True))] = array
    return result


def added_at(a: Array, index: Any, values: Any) -> Array:
    """`a` after `np.add.at(a, index, values)`."""
    key, arrays = split_index(index)
    values = in_dtype(values, np.result_type(a.dtype, promotes_like(values)))
    return cast(a + SCATTER(values, *arrays, key=key, shape=a.shape), a.dtype)


def _add_at(target: Tensor, index: Any, values: Any) -> None:
    if current().no_grad:  # It is a cut, but only for the elements at the index.
        target[index] = added_at(target, index, values)[index]
    else:
        target.overwrite(added_at(target, index, values), "add")


UFUNCS_AT[np.add] = _add_at
