"""Break the sections of sheets and keys into pages, each with its heading and its page number."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from gradwalk.engine.errors import GradwalkError
from gradwalk.export.graphviz_layout import Point
from gradwalk.export.scene import Scene
from gradwalk.export.text import Size
from gradwalk.present.names import printable
from gradwalk.worksheet.pdf import A4, pdf_files
from gradwalk.worksheet.pieces import SMALLEST, WIDTH, Piece, column, joined, lines_of, row, rule, text
from gradwalk.worksheet.problem import Problem
from gradwalk.worksheet.sections import sections

PAGE = Size(2 * A4[0], 2 * A4[1])
MARGIN = 116  # Above and below. Letter is 100 shorter than A4, and a printer may take all of that from either end.
FOOTER = 36
HEIGHT = PAGE.height - 2 * MARGIN - FOOTER


class Heading(NamedTuple):
    title: str
    source: str  # Only the key names it, as the name of a file may give an answer away.
    seed: str | None  # None if the numbers are the source's own.


def documents(problems: Sequence[Problem], heading: Heading) -> list[bytes]:
    """The pdf files: the first sheet, its key, the second sheet and so on."""
    found = []
    for number, problem in enumerate(problems, 1):
        for is_key in (False, True):
            name = f"{'Key to variant' if is_key else 'Variant'} {number}"
            if heading.seed is None:  # There is one sheet, and it is a variant of nothing.
                name = "Key" if is_key else "Sheet"
            forward, backward, notes = sections(problem, is_key)
            pages = _pages([_top(heading, name, is_key), *forward], backward, notes)
            scenes = [_scene(column(x), f"{name}, page {at} of {len(pages)}") for at, x in enumerate(pages, 1)]
            found.append((printable(f"{heading.title}: {name}"), scenes))
    return pdf_files(found)


def _top(heading: Heading, name: str, is_key: bool) -> Piece:
    """The title, the variant, and a line for the student's name. There, the key says how it was made."""
    title = column(lines_of(heading.title, WIDTH - 280, 32, bold=True)).widened(WIDTH - 270)
    made = ", ".join(filter(None, [heading.source, "" if heading.seed is None else f"seed {heading.seed}"]))
    origin = lines_of(f"Answer key ({made})" if made else "Answer key", WIDTH)[0]
    second = origin if is_key else row([text("Name:"), rule(560).moved(-12j)])
    return column([row([title, text(name, 24, bold=True).widened(270, to_the_left=True)], 0), second, Piece(0, 0)], 26)


def _pages(forward: list[Piece], backward: list[Piece], notes: list[Piece]) -> list[list[Piece]]:
    """If all before it fits on one page, the backward pass starts the second, unless that would take one more."""
    apart, together = [forward, *_filled(backward)], _filled(forward + backward)
    *pages, last = apart if len(_filled(forward)) == 1 and len(apart) <= len(together) else together
    return pages + _filled(last + notes)


def _filled(pieces: list[Piece]) -> list[list[Piece]]:
    pages: list[list[Piece]] = []
    for piece in pieces:
        if piece.height > HEIGHT:
            raise GradwalkError("one step's arrays do not fit on a page. Use smaller arrays, or fewer axes.")
        if not pages or sum(x.height for x in pages[-1]) + piece.height > HEIGHT:
            pages.append([])
        pages[-1].append(piece)
    return pages


def _scene(body: Piece, footer: str) -> Scene:
    left, foot = (PAGE.width - WIDTH) / 2, text(footer, SMALLEST).widened(WIDTH, to_the_left=True)
    page = joined(*PAGE, [(body, Point(left, PAGE.height - MARGIN)), (foot, Point(left, MARGIN + foot.height))])
    ends = {id for stroke in page.strokes for id in (stroke.input, stroke.user)}
    # In DOT, an edge must join two nodes. Its course is given, so these can lie anywhere.
    anchors = {f"n{id}": page.boxes[0]._replace(lines=[], look={"style": "invis"}) for id in ends}
    return Scene(PAGE, {**anchors, **{f"b{at}": box for at, box in enumerate(page.boxes)}}, list(page.strokes))
