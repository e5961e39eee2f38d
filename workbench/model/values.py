"""Numbers for people to read. A value is an array or, in a saved walk, the summary of a large one."""

from __future__ import annotations

import dataclasses
import functools
import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

GRID_ROWS, GRID_COLUMNS = 16, 32


@dataclasses.dataclass(frozen=True, eq=False)
class Summary:
    """What a view needs of a large array. `low` and `high` ignore NaN and infinities."""

    shape: tuple[int, ...]
    low: float
    high: float
    zeros: int
    nans: int
    infinities: int
    grid: np.ndarray  # A small picture of the array. Each cell holds the most extreme element of its block.

    @property
    def size(self) -> int:
        return math.prod(self.shape)


Value: TypeAlias = np.ndarray | Summary


class Extent(NamedTuple):
    """The range of a value's finite elements, which is NaN if it has none, and how many others it holds."""

    low: float
    high: float
    nans: int = 0
    infinities: int = 0


def without_copies(value: np.ndarray) -> np.ndarray:
    """A view of an array without the copies that broadcasting added."""
    return value[tuple(slice(None if stride else 1) for stride in value.strides)]


def extent(value: Value) -> Extent:
    """The range of a value. An array that is all finite is read twice, and never copied."""
    if isinstance(value, Summary):
        return Extent(value.low, value.high, value.nans, value.infinities)
    if value.size == 0:
        return Extent(math.nan, math.nan)
    distinct = without_copies(value)
    if math.isfinite(low := float(distinct.min())) and math.isfinite(high := float(distinct.max())):
        return Extent(low, high)
    finite, nans = value[np.isfinite(value)], int(np.count_nonzero(np.isnan(value)))
    return extent(finite)._replace(nans=nans, infinities=value.size - finite.size - nans)


def summarise(value: Value) -> Summary:
    if isinstance(value, Summary):
        return value
    low, high, nans, infinities = extent(value)
    return Summary(value.shape, low, high, value.size - int(np.count_nonzero(value)), nans, infinities, _grid(value))


def summary_of(value: Value) -> Summary:
    """`summarise`, with the latest results kept, so that a view does not read a large array at every key."""
    return _kept_summary(Same(value))


class Same:
    """Lets an array be a cache key."""

    def __init__(self, value: Value) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Same) and other.value is self.value


@functools.lru_cache(maxsize=256)
def _kept_summary(key: Same) -> Summary:
    return summarise(key.value)


def _grid(value: np.ndarray) -> np.ndarray:
    if value.size == 0:
        return np.zeros((0, 0))
    low = high = value.reshape(-1, value.shape[-1] if value.ndim else 1)
    for axis, most in ((1, GRID_COLUMNS), (0, GRID_ROWS)):
        if low.shape[axis] > most:
            starts = np.linspace(0, low.shape[axis], most, endpoint=False).astype(int)
            low, high = np.minimum.reduceat(low, starts, axis), np.maximum.reduceat(high, starts, axis)
    low, high = low.astype(float), high.astype(float)
    return np.where(-low > high, low, high)


def magnitude(value: Value | None) -> float:
    """The largest absolute element: 0 for none, and NaN or infinity if the value holds one."""
    if value is None or value.size == 0:
        return 0.0
    low, high, nans, infinities = extent(value)
    return math.nan if nans else math.inf if infinities else max(abs(low), abs(high))


def number(x: Any, digits: int = 4) -> str:
    """One number, as short as `digits` significant digits allow."""
    if isinstance(x, bool | int | np.bool_ | np.integer):
        return str(x)
    x = float(x) + 0.0  # Adding zero turns -0 into 0.
    if math.isnan(x):
        return "NaN"
    if 10**digits <= abs(x) < 1e6:
        return f"{x:.0f}"
    return f"{x:.{digits}g}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")


def brief(value: Value, width: int = 40, digits: int = 4) -> str:
    """A value on one line: every element if they fit in `width`, and otherwise its shape and range."""
    return listed(value, width, digits) or f"{shape_text(value.shape)}: {range_text(value, min(digits, 3))}"


def listed(value: Value, width: int = 40, digits: int = 4) -> str | None:
    """Every element of a value, or None if they do not fit in `width`. A single number always does."""
    if value.size == 0:
        return f"{shape_text(value.shape)} empty"
    if isinstance(value, Summary) or (value.ndim and 3 * value.size > width):
        return None
    text = _nested(value.tolist(), digits)
    return text if len(text) <= width or not value.ndim else None


def range_text(value: Value, digits: int = 3, same: str = "all {}", faulty: str = "{}") -> str:
    """A value's range: `-1 to 2`, `all 1` or `3 NaN`. `same` and `faulty` are templates for the last two."""
    low, high, nans, infinities = extent(value)
    if nans or infinities:
        return faulty.format(", ".join(f"{n} {name}" for n, name in ((nans, "NaN"), (infinities, "inf")) if n))
    return same.format(number(low, digits)) if low == high else f"{number(low, digits)} to {number(high, digits)}"


def _nested(item: Any, digits: int) -> str:
    return f"[{', '.join(_nested(x, digits) for x in item)}]" if isinstance(item, list) else number(item, digits)


def shape_text(shape: tuple[int, ...]) -> str:
    return "×".join(map(str, shape)) if len(shape) > 1 else f"{shape[0]} values" if shape else "scalar"


def index_text(index: tuple[int, ...]) -> str:
    """`[1, 0]`, or nothing for the only element of a scalar."""
    return f"[{', '.join(map(str, index))}]" if index else ""


def first_index(mask: np.ndarray) -> tuple[int, ...]:
    return tuple(int(i) for i in np.unravel_index(np.argmax(mask), np.shape(mask)))
