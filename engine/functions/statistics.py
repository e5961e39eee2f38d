"""Sums, extremes, averages and spreads."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from gradwalk.engine.dispatch import implements
from gradwalk.engine.functions.common import along, array, axes_of, floating, in_dtype
from gradwalk.engine.op import Array, Op, cast, working_dtype
from gradwalk.engine.ops.reductions import CUMPROD, CUMSUM, LENGTH, MAX, MIN, PROD, SUM, kept_shape


def _total(function: Callable[..., Any], op: Op, combine: np.ufunc) -> None:
    @implements(function)
    def total(
        a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False, initial: Any = None, where: Any = True
    ) -> Array:
        a = in_dtype(a, dtype)
        if where is not True:
            a = np.where(where, a, a.dtype.type(combine.identity))
        result = in_dtype(op(a, axis=axes_of(a, axis), keepdims=keepdims), dtype)
        return result if initial is None else combine(result, in_dtype(initial, result.dtype))


def _extreme(functions: tuple[Callable[..., Any], ...], op: Op) -> None:
    @implements(*functions)
    def extreme(a: Array, axis: Any = None, *, keepdims: bool = False) -> Array:
        return op(a, axis=axes_of(a, axis), keepdims=keepdims)


def _running(function: Callable[..., Any], op: Op) -> None:
    @implements(function)
    def running(a: Array, axis: int | None = None, dtype: Any = None) -> Array:
        a = in_dtype(np.ravel(a) if axis is None or not a.ndim else a, dtype)
        return in_dtype(op(a, axis=axes_of(a, axis or 0)[0]), dtype)


_total(np.sum, SUM, np.add)
_total(np.prod, PROD, np.multiply)
_extreme((np.max, np.amax), MAX)
_extreme((np.min, np.amin), MIN)
_running(np.cumsum, CUMSUM)
_running(np.cumprod, CUMPROD)


def _count(a: Array, axis: Any) -> int:
    return math.prod(a.shape[i] for i in axes_of(a, axis))


@implements(np.ptp)
def ptp(a: Array, axis: Any = None, *, keepdims: bool = False) -> Array:
    return np.max(a, axis, keepdims=keepdims) - np.min(a, axis, keepdims=keepdims)


@implements(np.mean)
def mean(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False, where: Any = True) -> Array:
    a = floating(in_dtype(a, dtype))
    wide = cast(a, working_dtype(a.dtype))
    count: Array = _count(a, axis)
    if where is not True:
        count = np.sum(np.broadcast_to(where, a.shape), axis, wide.dtype, keepdims=keepdims)
    return in_dtype(np.sum(wide, axis, keepdims=keepdims, where=where) / count, dtype or a.dtype)


@implements(np.nansum)
def nansum(a: Array, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Array:
    return np.sum(a, axis, dtype, keepdims=keepdims, where=~np.isnan(a))


@implements(np.nanmean)
def nanmean(a: Array, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Array:
    return mean(a, axis, dtype, keepdims=keepdims, where=~np.isnan(a))


def _deviations(a: Array, axis: Any) -> Array:
    a = cast(a, working_dtype(a.dtype))
    return a - np.mean(a, axis, keepdims=True)


@implements(np.var)
def var(
    a: Array, axis: Any = None, dtype: Any = None, *, ddof: float = 0, keepdims: bool = False, correction: float = 0
) -> Array:
    a = floating(in_dtype(a, dtype))
    squares = np.sum(np.square(_deviations(a, axis)), axis, keepdims=keepdims)
    return cast(squares / max(float(_count(a, axis) - ddof - correction), 0.0), a.dtype)


@implements(np.std)
def std(
    a: Array, axis: Any = None, dtype: Any = None, *, ddof: float = 0, keepdims: bool = False, correction: float = 0
) -> Array:
    """Through a length, whose slope at 0 is 0. As sqrt(var), equal values would get NaN."""
    a = floating(in_dtype(a, dtype))
    length = LENGTH(_deviations(a, axis), axis=axes_of(a, axis), keepdims=keepdims)
    return cast(length / math.sqrt(max(_count(a, axis) - ddof - correction, 0)), a.dtype)


@implements(np.average)
def average(a: Any, axis: Any = None, weights: Any = None, returned: bool = False, *, keepdims: bool = False) -> Any:
    a = array(a)
    if weights is None:
        result = np.mean(a, axis, keepdims=keepdims)
        return (result, np.full(result.shape, _count(a, axis), result.dtype)) if returned else result
    weights = array(weights)
    if weights.shape != a.shape:
        listed = np.atleast_1d(axis) % a.ndim
        if weights.shape != tuple(a.shape[i] for i in listed):
            raise ValueError("Shape of weights must be consistent with shape of a along specified axis.")
        others = tuple(i for i in range(a.ndim) if i not in listed)
        weights = np.reshape(np.transpose(weights, np.argsort(listed).tolist()), kept_shape(a.shape, others))
    weights = cast(weights, np.result_type(floating(a).dtype, weights.dtype))
    scale = np.sum(weights, axis, keepdims=keepdims)
    result = np.sum(a * weights, axis, keepdims=keepdims) / scale
    return (result, np.copy(np.broadcast_to(scale, result.shape))) if returned else result


@implements(np.median)
def median(a: Array, axis: Any = None, *, keepdims: bool = False) -> Array:
    axes, count = axes_of(a, axis), _count(a, axis)
    rows = np.moveaxis(a, axes, range(-len(axes), 0))
    ordered = np.sort(np.reshape(rows, (*rows.shape[: a.ndim - len(axes)], count)))
    middle = np.mean(ordered[..., max(count - 1, 0) // 2 : count // 2 + 1], axis=-1)
    if a.dtype.kind == "f" and count:
        middle = np.where(np.isnan(ordered[..., -1]), ordered[..., -1], middle)  # Sorting puts a NaN last.
    return np.reshape(middle, kept_shape(a.shape, axes)) if keepdims else middle


@implements(np.diff)
def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Array:
    a = array(a)
    if n < 0:
        raise ValueError(f"order must be non-negative but got {n}")
    if n and (prepend is not None or append is not None):
        edge = kept_shape(a.shape, axes_of(a, axis))
        parts = [array(part) for part in (prepend, a, append) if part is not None]
        a = np.concatenate([part if part.ndim else np.broadcast_to(part, edge) for part in parts], axis)
    subtract = np.not_equal if a.dtype == bool else np.subtract
    for _ in range(n):
        a = subtract(along(a, axis, slice(1, None)), along(a, axis, slice(-1)))
    return a
