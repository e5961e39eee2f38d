"""What the composites share: reading their arguments the way NumPy does."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from gradwalk.engine.op import Array, Shape, cast
from gradwalk.engine.tensor import Tensor, operand, to_node


def array(x: Any) -> Array:
    """A Tensor or a NumPy array, from anything that NumPy would take."""
    x = operand(x)
    return x if isinstance(x, Tensor) else np.asarray(x)


def tracked(x: Array) -> Array:
    """`x` as a Tensor. A plain array that is indexed by a tensor would take the index out of the graph."""
    return x if isinstance(x, Tensor) else Tensor(to_node(x))


def floating(x: Any) -> Array:
    """Like `array`, but integers and booleans become float64."""
    x = array(x)
    return x if x.dtype.kind == "f" else x.astype(np.float64)


def in_dtype(x: Any, dtype: Any) -> Array:
    return array(x) if dtype is None else cast(array(x), np.dtype(dtype))


def axes_of(x: Array, axis: Any) -> Shape:
    """An `axis` argument as a sorted tuple of non-negative axes."""
    if axis is None or (x.ndim == 0 and axis in (0, -1)):
        return tuple(range(x.ndim))
    return tuple(sorted(normalize_axis_tuple(axis, x.ndim)))


def along(x: Array, axis: int, index: Any) -> Array:
    """Index one axis and keep the others."""
    return x[(slice(None),) * normalize_axis_tuple(axis, x.ndim)[0] + (index,)]
