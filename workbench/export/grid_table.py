"""An ArrayGrid as a table in one of Graphviz's HTML-like labels."""

from __future__ import annotations

from collections.abc import Collection

from gradwalk.export import style
from gradwalk.export.text import Line, Size, markup, measure
from gradwalk.model.element import Index
from gradwalk.present.grids import ArrayGrid, GridCell, GridSlice

CELL_PADDING, SLICE_GAP, HEAT_CELL = 3, 8, 14  # Points.
SMALL, HEAT_SIGNS = 12, 10  # Font sizes.


def cell_size(grid: ArrayGrid, font_size: int, least_width: float = 0) -> Size:
    if grid.is_heat_map:
        return Size(HEAT_CELL, HEAT_CELL)
    cells = (cell for part in grid.slices for row in part.rows for cell in row)
    widest = max(measure([cell_line(cell, font_size)._replace(bold=True)]).width for cell in cells)
    height = round(1.2 * font_size) + 2 * CELL_PADDING
    return Size(max(round(widest) + CELL_PADDING, height + CELL_PADDING, least_width), height)


def grid_size(grid: ArrayGrid, font_size: int = 14, least_width: float = 0) -> Size:
    """The room that `grid_table` takes."""
    caption = _small_size(grid.caption)
    if not grid.slices:
        return caption
    cell = cell_size(grid, font_size, least_width)
    rows, label = grid.slices[0].rows, _small_size(grid.slices[-1].label)
    width, height = max(cell.width * len(rows[0]), label.width), cell.height * len(rows) + label.height
    across, down = (len(grid.slices), 1) if grid.is_side_by_side else (1, len(grid.slices))
    return Size(max(across * (width + SLICE_GAP) - SLICE_GAP, caption.width), down * height + caption.height)


def grid_table(
    grid: ArrayGrid,
    font_size: int = 14,
    chosen: Collection[Index] = (),
    lit: Collection[Index] = (),
    least_width: float = 0,
) -> str:
    """A `<table>`. A `lit` cell has a frame and bold digits, and a `chosen` one is dark."""
    size = cell_size(grid, font_size, least_width)

    def cell(one: GridCell) -> str:
        is_chosen, is_lit = one.index in chosen, one.index in lit
        ink, ground = (style.WHITE, style.INK) if is_chosen else (style.INK, style.SHADES[one.shade])
        frame = f'border="2" color="{style.INK}"' if is_lit else f'border="{int(not grid.is_heat_map)}" color="white"'
        line = cell_line(one, font_size)._replace(colour=ink, bold=is_chosen or is_lit)
        return f'<td {_fixed(size)} {frame} bgcolor="{ground}">{markup(line)}</td>'

    def part(one: GridSlice) -> str:
        # Without a size of its own, the table would be stretched to the width of its caption.
        outline = _fixed(Size(size.width * len(one.rows[0]), size.height * len(one.rows)))
        cells = _table(["".join(map(cell, row)) for row in one.rows], outline)
        return f"<td>{_table([*_small_row(one.label), f'<td>{cells}</td>'])}</td>"

    parts = list(map(part, grid.slices))
    rows = [f'<td width="{SLICE_GAP}"></td>'.join(parts)] if grid.is_side_by_side else parts
    return _table([*([f"<td>{_table(rows)}</td>"] if rows else []), *_small_row(grid.caption)])


def _table(rows: list[str], options: str = "") -> str:
    body = "".join(f"<tr>{row}</tr>" for row in rows or ["<td></td>"])
    return f'<table border="0" cellspacing="0" cellpadding="0" {options}>{body}</table>'


def _fixed(size: Size) -> str:
    return f'fixedsize="true" width="{size.width:.0f}" height="{size.height:.0f}"'


def cell_text(cell: GridCell) -> str:
    """A cell's number. In a heat map the shade gives the size, so one sign is enough."""
    if cell.index is not None:
        return cell.text.replace("-", "−")
    return cell.text.strip() if not cell.shade else "+" if cell.shade > 0 else "−"


def cell_line(cell: GridCell, font_size: int) -> Line:
    return Line(cell_text(cell), HEAT_SIGNS if cell.index is None else font_size)


def small_line(text: str) -> Line:
    """A slice's label, or a grid's caption."""
    return Line(text.replace("-", "−"), SMALL, style.GREY)


def _small_size(text: str) -> Size:
    return measure([small_line(text)]) if text else Size(0, 0)


def _small_row(text: str) -> list[str]:
    return [f'<td height="{_small_size(text).height:.0f}">{markup(small_line(text))}</td>'] if text else []
