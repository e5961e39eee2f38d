"""Reading and writing at an index.

The arrays in an index are inputs of the node, so a walk can show where they came from. The rest of it, the `key`,
is a parameter with a `SLOT` in place of each array.
"""

from __future__ import annotations

import dataclasses
import enum
import math
import operator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gradwalk.engine.arrays import Array, Shape, is_tensor, operand, summed_to, widened, working_dtype, zeros_view
from gradwalk.engine.backends.reference import known_value
from gradwalk.engine.core.node import Node
from gradwalk.engine.core.op import Inferred, Linear, Op, define, like_first
from gradwalk.engine.errors import at_line


class Placeholder(enum.Enum):
    """What stands in a key in place of an array."""

    SLOT = enum.auto()


SLOT = Placeholder.SLOT
Key = tuple[Any, ...]


def fill(key: Key, arrays: Any) -> Key:
    """The index that `key` stands for."""
    supply = iter(arrays)
    return tuple(next(supply) if part is SLOT else part for part in key)


def _index(x: Any, *arrays: Any, key: Key) -> Any:
    positions = [array[()] if array.dtype != bool else array for array in arrays]  # One position selects a view.
    return np.asarray(x)[fill(key, positions)]


def _infer_index(x: Node, *arrays: Node, key: Key) -> Inferred:
    examples = [known_value(array) if array.dtype == bool else zeros_view(array) for array in arrays]
    return np.broadcast_to(False, x.shape)[fill(key, examples)].shape, x.dtype


def _scatter(values: Any, *arrays: Any, key: Key, shape: Shape) -> Any:
    """Zeros, with `values` added at the index. A position that is listed twice gets both."""
    values = np.asarray(values)
    if not arrays:
        result = np.zeros(shape, values.dtype)
        result[key] = values
        return result
    result = np.zeros(shape, working_dtype(values.dtype))
    np.add.at(result, fill(key, arrays), values)
    return result.astype(values.dtype, copy=False)


def _put(x: Any, values: Any, *arrays: Any, key: Key) -> Any:
    result = np.array(x)
    # Which of two writes to one position lasts can depend on the memory order of the index, so that is fixed.
    result[fill(key, [np.asarray(array, order="C") for array in arrays])] = values
    return result


def _infer_put(x: Node, values: Node, *arrays: Node, key: Key) -> Inferred:
    if not _has_mask(arrays):
        np.broadcast_to(zeros_view(values), _infer_index(x, *arrays, key=key)[0])  # Raises if the values do not fit.
    return like_first(x)


def _has_mask(arrays: Any) -> bool:
    return any(array.dtype == bool for array in arrays)


def _share_of_added(g: Array, out: Array, values: Array, *arrays: Array, key: Key, shape: Shape) -> Array:
    if _has_mask(arrays):
        return READ_BACK(widened(g), *arrays, key=key, shape=np.shape(values), overwrites=False)
    return INDEX(g, *arrays, key=key)


def _share_of_written(g: Array, out: Array, x: Array, values: Array, *arrays: Array, key: Key) -> Array:
    if _has_mask(arrays):
        return READ_BACK(widened(g), *arrays, key=key, shape=np.shape(values), overwrites=True)
    return _read_last_writes(g, *arrays, key=key)


def _read_last_writes(g: Array, *arrays: Array, key: Key) -> Array:
    """`g` at the index. Where a position is written twice, only the write that lasts gets the gradient."""
    share = INDEX(g, *arrays, key=key)
    if all(array.ndim == 0 or (array.dtype == bool and len(arrays) == 1) for array in arrays):
        return share
    writers = np.arange(math.prod(share.shape)).reshape(share.shape)
    last = INDEX(PUT(np.zeros(g.shape, np.intp), writers, *arrays, key=key), *arrays, key=key)
    return np.where(last == writers, share, 0)


def _read_back(g: Any, *arrays: Any, key: Key, shape: Shape, overwrites: bool) -> Any:
    """`g` at the index, summed to the `shape` of the values that were written or added there.

    As two ops, the shape between them would depend on how many elements a mask picks, and a compiled backward pass
    would hold for that count alone.
    """
    return summed_to((_read_last_writes if overwrites else _index)(np.asarray(g), *arrays, key=key), shape)


def _write_again(g: Array, out: Array, x: Array, *arrays: Array, key: Key, shape: Shape, overwrites: bool) -> Array:
    if overwrites:
        return PUT(np.zeros(np.shape(x), g.dtype), g, *arrays, key=key)
    return SCATTER(g, *arrays, key=key, shape=np.shape(x))


def _onto_diagonal(g: Array, out: Array, x: Array, offset: int, axes: Shape) -> Array:
    steps = np.arange(g.shape[-1])
    rows, columns = steps + max(-offset, 0), steps + max(offset, 0)
    shape = np.moveaxis(zeros_view(x), axes, (-2, -1)).shape
    return np.moveaxis(SCATTER(g, rows, columns, key=(..., SLOT, SLOT), shape=shape), (-2, -1), axes)


def _add_up_windows(g: Array, out: Array, x: Array, window_shape: Shape, axis: Shape | None) -> Array:
    positions = sliding_window_view(np.arange(np.size(x)).reshape(np.shape(x)), window_shape, axis)
    return np.reshape(SCATTER(g, positions, key=(SLOT,), shape=(np.size(x),)), np.shape(x))


INDEX = define(
    Linear(
        "index",
        _index,
        (lambda g, out, x, *arrays, key: SCATTER(g, *arrays, key=key, shape=np.shape(x)),),
        infer=_infer_index,
        words="put back at {key}",
    )
)
SCATTER: Op = define(
    Linear(
        "scatter",
        _scatter,
        (_share_of_added,),
        infer=lambda values, *arrays, key, shape: (shape, values.dtype),
        words="read at {key}",
    )
)
PUT: Op = define(
    Linear(
        "assign",
        _put,
        (lambda g, out, x, values, *arrays, key: PUT(g, 0, *arrays, key=key), _share_of_written),
        infer=_infer_put,
        words="zero at {key}|read at {key}",
    )
)
READ_BACK: Op = define(
    Linear(
        "read_back",
        _read_back,
        (_write_again,),
        infer=lambda g, *arrays, key, shape, overwrites: (shape, g.dtype),
        words="put back at {key}",
    )
)
DIAGONAL = define(
    Linear(
        "diagonal",
        lambda x, offset, axes: np.diagonal(x, offset, *axes),
        (_onto_diagonal,),
        words="put back on the diagonal",
    )
)
WINDOWS = define(
    Linear("sliding_window_view", sliding_window_view, (_add_up_windows,), words="sum over the windows that hold it")
)
# The same lookup, but `backward` hands a variable its gradient as rows.
SPARSE_LOOKUP = define(dataclasses.replace(INDEX, name="sparse_lookup"))


def _check_positions(indices: Any, count: int, what: str) -> Any:
    """Refuse a position out of range. NumPy would count a negative one from the end, and train the wrong row."""
    outside = np.asarray(indices)[(indices < 0) | (indices >= count)]
    if outside.size:
        raise IndexError(at_line(f"{what} {outside[0]} is out of range: it must lie between 0 and {count - 1}."))
    return indices


IN_RANGE = define(Linear("in_range", _check_positions, infer=like_first))


def split_index(index: Any) -> tuple[Key, list[Array]]:
    """Separate the arrays in an index from its integers and slices."""
    key: list[Any] = []
    arrays = []
    for part in index if isinstance(index, tuple) else (index,):
        if isinstance(part, slice):
            key.append(slice(*(None if n is None else operator.index(n) for n in (part.start, part.stop, part.step))))
        elif part is None or part is Ellipsis or (isinstance(part, int | np.integer) and not isinstance(part, bool)):
            key.append(part)
        else:
            array = operand(part)
            if not is_tensor(array):
                array = np.asarray(array, np.intp if np.size(array) == 0 and not hasattr(part, "dtype") else None)
            if array.dtype.kind not in "iub":
                raise IndexError("arrays used as indices must be of integer (or boolean) type")
            key.append(SLOT)
            arrays.append(array)
    return tuple(key), arrays
