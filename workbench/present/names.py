"""How a sentence names a node and its line, and keeps the user's text printable."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Sequence

from gradwalk.cell_names import CellName, cell_of, in_cell
from gradwalk.model import Graph, WalkNode

# What a terminal or a page would obey, or refuse, instead of showing: controls, surrogates, line and direction marks.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\u2028-\u202e\u2066-\u2069\ufffe\uffff]")
SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def printable(text: str) -> str:
    """`text` on one line, with each control character spelled as Python spells it."""
    return UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


@functools.lru_cache(maxsize=8)
def source_lines(text: str) -> list[str]:
    """Split source into lines as Python does. `splitlines` would also split at a form feed."""
    return re.split(r"\r\n?|\n", text.rstrip()) if text else []


def expression_script(text: str) -> list[str]:
    """The script that an expression runs as, for a report that cites its lines. Its user has not seen it."""
    rows = (f"  {number}  {line}" for number, line in enumerate(source_lines(text), 1))
    return ["", "The expression runs as this script", *rows]


def line_of(graph: Graph, node: WalkNode) -> str:
    """Where a node was made: `line 7`, or outside the script `line 1205 of layer.py (from line 7)`."""
    if node.span is None:
        return ""
    own = line_at(graph, node.span.file, node.span.line)
    return f"{own} (from {line_at(graph, node.caller.file, node.caller.line)})" if node.caller else own


def line_at(graph: Graph, file: str | None, line: int) -> str:
    """A line, as a sentence about this graph cites it."""
    loss = graph[graph.output]
    home = loss.caller or loss.span
    return line_from(home.file if home else file, file, line)


def line_from(home: str | None, file: str | None, line: int) -> str:
    """`line 7` in the script `home`, outside it `line 1205 of layer.py`, and in a notebook `line 2 of cell 3`."""
    is_elsewhere = file != home and not cell_of(file)
    return f"line {line} of {os.path.basename(file)}" if file and is_elsewhere else f"line {in_cell(file, line)}"


def lines_listed(places: Sequence[tuple[str, int]], most: int, joiner: str = "and") -> str:
    """`lines 3 and 5`, `line 3 or 5`, or in a notebook `lines 3 and 5 of cell 2 and line 1 of cell 4`."""
    by_cell: dict[CellName | None, list[str]] = {}
    for file, line in places:
        by_cell.setdefault(cell_of(file), []).append(str(line))

    def listed(cell: CellName | None, lines: list[str]) -> str:
        noun = "lines" if len(set(lines)) > 1 and joiner == "and" else "line"
        return f"{noun} {listing(lines, most, joiner)}" + (f" of {cell.label}" if cell else "")

    return f" {joiner} ".join(listed(cell, lines) for cell, lines in by_cell.items())


def located(graph: Graph, node: WalkNode) -> str:
    """` on line 7`, to follow a node's name in a sentence."""
    return f" on {line_of(graph, node)}" if node.span else ""


def label_of(node: WalkNode) -> str:
    """A node's label, with its turn if its name is given again and again: `h₂`."""
    return node.label if node.turn is None or not node.name else node.name + str(node.turn).translate(SUBSCRIPTS)


def called(graph: Graph, node: WalkNode) -> str:
    """How a sentence names a node: `w`, or `the variable on line 4` if it has no name."""
    if node.name or (node.label != node.op and not node.is_variable):
        return node.label if node.is_variable else label_of(node)
    return f"the {node.op}{located(graph, node)}"


def gradient_name(node: WalkNode) -> str:
    return f"∇({label_of(node)})" if " " in node.label else f"∇{label_of(node)}"


def listing(names: Sequence[str], most: int = 3, joiner: str = "and") -> str:
    """Join names as `a, b and c`, or `a, b and 5 more`."""
    names = list(dict.fromkeys(names))
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return f" {joiner} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
