"""An array as aligned cells, for the room there is. The app, the figures, the page and the text all draw these."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from gradwalk.model.element import Index
from gradwalk.model.values import (
    GRID_COLUMNS,
    GRID_ROWS,
    Same,
    Summary,
    Value,
    index_text,
    number,
    range_text,
    shape_text,
    summary_of,
)

SHADES = 4  # On each side of zero.
HEAT_MARKS = {1: "▪■", -1: "▫□"}  # As in a Hinton diagram: filled above zero and hollow below, small and large.
GAP = 2  # Characters between two cells of numbers, and twice that between two slices.


@dataclasses.dataclass(frozen=True)
class GridCell:
    """One element or, in a heat map, the mean of a block."""

    text: str  # Its number or, in a heat map, a mark.
    shade: int | None  # Its sign and its size among the array's, from -SHADES to SHADES. None for NaN or infinity.
    index: Index | None = None  # None in a heat map.


class GridSlice(NamedTuple):
    label: str  # Its place along the leading axes, as `[0, 1]`. Empty if the array has no other slice.
    rows: list[list[GridCell]]


class ArrayGrid(NamedTuple):
    """An array of up to two axes is one slice. One with more is a stack of them."""

    slices: list[GridSlice]
    is_side_by_side: bool = False  # Otherwise each slice stands under the one before.
    is_heat_map: bool = False
    caption: str = ""  # What is left out, or the scale of a heat map.

    @property
    def cell_width(self) -> int:
        return max(len(cell.text) for part in self.slices for row in part.rows for cell in row)


def whole(value: Value, width: int, height: int, digits: int = 3) -> ArrayGrid | None:
    """Every element, with fewer digits if need be. None if they do not fit in `width` characters and `height` rows."""
    if isinstance(value, Summary) or not value.size or value.size * (1 + GAP) > (width + GAP) * height:
        return None
    leads = list(np.ndindex(value.shape[:-2]))
    rows, columns = (1, 1, *value.shape)[-2:]
    key, room = Same(value), (width + GAP) // columns - GAP
    for shown in dict.fromkeys([digits, 2]):
        if ArrayGrid([_slice(key, leads[0], range(1), range(columns), shown, False)]).cell_width > room:
            continue  # The first row is enough to tell.
        slices = [_slice(key, lead, range(rows), range(columns), shown, len(leads) > 1) for lead in leads]
        one = columns * (ArrayGrid(slices).cell_width + GAP) - GAP
        has_labels = len(leads) > 1
        if has_labels and len(leads) * (max(one, len(slices[-1].label)) + 2 * GAP) - 2 * GAP <= width and rows < height:
            return ArrayGrid(slices, is_side_by_side=True)
        if one <= width and len(leads) * (rows + has_labels) <= height:
            return ArrayGrid(slices)
    return None


def around(value: np.ndarray, focus: Index, width: int, height: int, digits: int = 3) -> ArrayGrid:
    """Every element or, if they do not fit, those of one slice that lie around `focus`."""
    if fitting := whole(value, width, height, digits):
        return fitting
    (rows, columns), (row, column) = (1, 1, *value.shape)[-2:], (0, 0, *focus)[-2:]
    down = _window(row, rows, max(height - 1, 1))
    for count in range(min(columns, max((width + GAP) // (len(number(value[focus], digits)) + GAP), 1)), 0, -1):
        across = _window(column, columns, count)
        part = _slice(Same(value), focus[:-2], down, across, digits, has_label=False)
        if count * (ArrayGrid([part]).cell_width + GAP) - GAP <= width:
            break
    spans = [":" if len(x) == size else f"{x.start}:{x.stop}" for x, size in ((down, rows), (across, columns))]
    return ArrayGrid([part], caption=f"[{', '.join([*map(str, focus[:-2]), *spans[-value.ndim :]])}]")


def with_text(grid: ArrayGrid, text: str) -> ArrayGrid:
    """`grid` with `text` in place of every number, and no shades."""
    rows = ([[GridCell(text, 0, cell.index) for cell in row] for row in part.rows] for part in grid.slices)
    return grid._replace(slices=[part._replace(rows=own) for part, own in zip(grid.slices, rows, strict=True)])


def _window(middle: int, size: int, most: int) -> range:
    """Up to `most` places that include `middle`. It moves a whole page at a time, so that the cells stand still."""
    start = max(min(middle // most * most, size - most), 0)
    return range(start, min(start + most, size))


@functools.lru_cache(maxsize=128)  # A page draws the same slice for each cell that can be chosen.
def _slice(key: Same, lead: Index, rows: range, columns: range, digits: int, has_label: bool) -> GridSlice:
    value, largest = np.asarray(key.value), _largest(summary_of(key.value))

    def cell(index: Index) -> GridCell:
        return GridCell(number(value[index], digits), _shade(float(value[index]), largest), index)

    first = 2 - min(value.ndim, 2)
    cells = [[cell((*lead, *(row, column)[first:])) for column in columns] for row in rows]
    return GridSlice(index_text(lead) if has_label else "", cells)


def _largest(facts: Summary) -> float:
    return 0.0 if math.isnan(facts.low) else max(abs(facts.low), abs(facts.high))


def _shade(x: float, largest: float) -> int | None:
    if not math.isfinite(x):
        return None
    return int(math.copysign(max(math.ceil(abs(x) / largest * SHADES), 1), x)) if x else 0


def heat_map(value: Value, width: int, height: int) -> ArrayGrid:
    """A picture with two characters to a cell. The slices of a stack lie under each other, as one."""
    facts = summary_of(value)
    caption = f"{shape_text(facts.shape)}: {range_text(facts, 2)}"
    if not facts.size or (facts.low == facts.high and not (facts.nans or facts.infinities)):
        return ArrayGrid([], is_heat_map=True, caption=caption if facts.size else f"{shape_text(facts.shape)} empty")
    blocks = _blocks(Same(value), max(height - 1, 1), max(width // 2, 1))
    largest = float(np.abs(blocks).max(where=np.isfinite(blocks), initial=0))

    def cell(x: float) -> GridCell:
        shade = _shade(x, largest)
        if not shade:
            return GridCell(" ·" if shade == 0 else " !" if math.isnan(x) else " ∞", shade)
        return GridCell(f" {HEAT_MARKS[int(np.sign(shade))][2 * abs(shade) > SHADES]}", shade)

    return ArrayGrid([GridSlice("", [list(map(cell, row)) for row in blocks])], is_heat_map=True, caption=caption)


@functools.lru_cache(maxsize=64)
def _blocks(key: Same, rows: int, columns: int) -> np.ndarray:
    """The mean of each block of a value, which shows its rows and columns where single elements would be noise.

    A block that holds a NaN or an infinity shows that, and only one that is all zeros is 0.
    """
    value = key.value
    flat = value.grid if isinstance(value, Summary) else value.reshape(-1, value.shape[-1] if value.ndim else 1)
    sums, sizes = flat, np.abs(flat.astype(float, copy=False))
    with np.errstate(all="ignore"):
        for axis, most in (0, min(rows, GRID_ROWS)), (1, min(columns, GRID_COLUMNS)):
            starts = np.linspace(0, flat.shape[axis], min(most, flat.shape[axis]), endpoint=False).astype(int)
            counts = np.expand_dims(np.diff([*starts, flat.shape[axis]]), 1 - axis)
            sums, sizes = np.add.reduceat(sums, starts, axis, float) / counts, np.maximum.reduceat(sizes, starts, axis)
        return np.where(np.isfinite(sizes), np.where(sums == 0, sizes * 1e-9, np.nan_to_num(sums)), sizes)


class GridPiece(NamedTuple):
    """A run of characters in a grid that is set in a fixed-width font."""

    text: str
    cell: GridCell | None = None  # None for a label or a gap.


def typeset(grid: ArrayGrid, chosen: Collection[Index] = (), lit: Collection[Index] = ()) -> list[list[GridPiece]]:
    """The lines of a grid, without its caption. A cell stands in brackets if it is `lit`, and in bars if `chosen`."""
    width = grid.cell_width if grid.slices else 0

    def piece(cell: GridCell) -> GridPiece:
        left, right = "▐▌" if cell.index in chosen else "[]" if cell.index in lit else "  "
        return GridPiece(cell.text if grid.is_heat_map else f"{left}{cell.text:>{width}}{right}", cell)

    def lines(part: GridSlice) -> Iterator[list[GridPiece]]:
        rows = [list(map(piece, row)) for row in part.rows]
        size = max(sum(len(x.text) for x in rows[0]), len(part.label) + GAP)
        yield from [[GridPiece(f" {part.label}".ljust(size))]] if part.label else []
        yield from ([*row, GridPiece(" " * (size - sum(len(x.text) for x in row)))] for row in rows)

    blocks = [list(lines(part)) for part in grid.slices]
    if not grid.is_side_by_side:
        return [row for block in blocks for row in block]
    return [[x for row in rows for x in (*row, GridPiece(" " * GAP))][:-1] for rows in zip(*blocks, strict=True)]


def as_text(grid: ArrayGrid, chosen: Collection[Index] = (), lit: Collection[Index] = ()) -> list[str]:
    rows = ["".join(piece.text for piece in row) for row in typeset(grid, chosen, lit)]
    return [*rows, f" {grid.caption}"] if grid.caption else rows
