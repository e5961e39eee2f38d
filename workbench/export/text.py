"""Text in a figure: how large it is, and how to write it so that Graphviz shows it as typed. Sizes are in points."""

from __future__ import annotations

import functools
import html
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import ImageFont

from gradwalk.export.style import INK
from gradwalk.present.grids import ArrayGrid
from gradwalk.present.names import printable

FONTS = Path(__file__).parent / "fonts"
PADDING = 2


class Size(NamedTuple):
    width: float
    height: float

    def in_inches(self) -> dict[str, str]:
        """As the attributes of a node in DOT."""
        return {"width": f"{self.width / 72:.3f}", "height": f"{self.height / 72:.3f}"}


class _Wrapper(textwrap.TextWrapper):
    """Breaks at spaces and, in a name that is too long for a line such as `layers.0.linear1.weight`, after a dot."""

    def _split(self, text: str) -> list[str]:
        words = re.findall(r" +|[^ ]+", text)
        return [part for x in words for part in (re.findall(r"[^.]*\.|[^.]+", x) if len(x) > self.width else [x])]


class Inset(NamedTuple):
    """A grid among lines of text."""

    grid: ArrayGrid
    font_size: int
    cell: Size
    size: Size
    table: str  # As Graphviz reads it.


class Line(NamedTuple):
    text: str
    size: int = 15
    colour: str = INK
    bold: bool = False
    inset: Inset | None = None  # It stands in the middle of the line, with the text on its left.
    room: int = 0  # If given, the line starts at the left of a space this wide.

    @property
    def margin(self) -> int:
        """The room on each side of the inset."""
        return round(_ems(self.text, self.bold) * self.size) + 4 * PADDING if self.text else 0

    def wrapped(self, columns: int, most: int = 4) -> list[Line]:
        """This line as up to `most` lines of `columns` characters."""
        rows = _Wrapper(columns, max_lines=most, placeholder=" …").wrap(printable(self.text))
        return [self._replace(text=row) for row in rows]

    def balanced(self, columns: int, most: int = 4) -> list[Line]:
        """As `wrapped`, but in lines of about equal length, so that no word is left on its own."""
        rows = self.wrapped(columns, most)
        even = self.wrapped(min(columns, len(self.text) // max(len(rows), 1) + 10), most + 1)
        return even if len(even) == len(rows) else rows


def without_backticks(sentence: str) -> str:
    """A finding as a figure writes it. Backticks set code apart only in plain text."""
    return re.sub(r"`([^`]+)`", r"\1", sentence)


def measure(lines: Sequence[Line]) -> Size:
    sizes = list(map(_extent, lines))
    return Size(largest(sizes).width + 2 * PADDING, sum(size.height + 2 * PADDING for size in sizes))


def _extent(line: Line) -> Size:
    if line.inset:
        return Size(line.inset.size.width + 2 * line.margin, line.inset.size.height + 2 * PADDING)
    return Size(_ems(line.text, line.bold) * line.size, line.size * 1.2)


def largest(sizes: Iterable[Size]) -> Size:
    """The smallest size that holds each of these."""
    widths, heights = zip(Size(0, 0), *sizes, strict=True)
    return Size(max(widths), max(heights))


def label(lines: Sequence[Line]) -> str:
    """Centred lines as one of Graphviz's HTML-like labels."""
    rows = "".join(f"<tr><td{_alignment(line)}>{_row(line)}</td></tr>" for line in lines)
    return f'<<table border="0" cellspacing="0" cellpadding="{PADDING}">{rows}</table>>' if lines else ""


def _alignment(line: Line) -> str:
    return f' align="left" width="{line.room}"' if line.room else ""


def _row(line: Line) -> str:
    if not line.inset:
        return markup(line)
    side = f'<td width="{line.margin}">'
    cells = f"{side}{markup(line) if line.text else ''}</td><td>{line.inset.table}</td>{side}</td>"
    outline = 'fixedsize="true" width="{:.0f}" height="{:.0f}"'.format(*_extent(line))
    return f'<table border="0" cellspacing="0" cellpadding="0" {outline}><tr>{cells}</tr></table>'


def markup(line: Line) -> str:
    # Graphviz reads \N as the node's name even here, and fails on a lone ] or on no text at all.
    text = html.escape(printable(line.text)).replace("\\", "\\\\").replace("]", "&#93;") or " "
    return f'<font point-size="{line.size}" color="{line.colour}">{f"<b>{text}</b>" if line.bold else text}</font>'


@functools.lru_cache(maxsize=8192)
def _ems(text: str, bold: bool) -> float:
    """The width of `text` at size 1. Chinese, Japanese and Korean letters come from other fonts, and are square."""
    text = printable(text)
    narrow = "".join(x for x in text if unicodedata.east_asian_width(x) not in "WF")
    return 1.02 * _font(bold).getlength(narrow) / 100 + 1.1 * (len(text) - len(narrow))


@functools.cache
def _font(bold: bool) -> ImageFont.FreeTypeFont:
    file = FONTS / ("DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf")
    return ImageFont.truetype(file, 100, layout_engine=ImageFont.Layout.BASIC)
