"""What a node or a wire says and how it looks in a cursor. Boxes and lanes share this."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from gradwalk.model import Edge, WalkNode
from gradwalk.model.values import brief, shape_text
from gradwalk.present import verdicts
from gradwalk.present.cursor import Cursor
from gradwalk.present.hand_values import HAND_MARKS, is_wrong
from gradwalk.present.names import label_of
from gradwalk.present.symbols import Symbols
from gradwalk.tui.widgets.arrays import short
from gradwalk.tui.widgets.text import fitting

UP, DOWN, LEFT, RIGHT = 1, 2, 4, 8
ON_PATH = "◆"  # Marks the nodes that light up for the selected one.


class Pen(NamedTuple):
    """A kind of line. Where wires share a cell, the pen with the highest rank draws it."""

    rank: int
    style: str
    glyphs: str  # Indexed by the sum of the directions in which the line leaves the cell.


DASHED = Pen(0, "faint", " ╎╎╎╌╯╮┤╌╰╭├╌┴┬┼")
THIN = Pen(1, "plain", " │││─╯╮┤─╰╭├─┴┬┼")
HEAVY = Pen(2, "live", " ┃┃┃━┛┓┫━┗┏┣━┻┳╋")
ACTIVE = HEAVY._replace(rank=3, style="current")
LIT = Pen(4, "lit", " ║║║═╝╗╣═╚╔╠═╩╦╬")


def pen(cursor: Cursor, edges: Iterable[Edge]) -> Pen:
    """The pen for a wire that carries these edges."""
    return max((_pen(cursor, edge) for edge in edges), default=DASHED)


def _pen(cursor: Cursor, edge: Edge) -> Pen:
    if cursor.lit.get(edge.input) == edge.user:
        return LIT
    if edge.kind != "live":
        return DASHED
    if edge.user == cursor.current.id:
        return ACTIVE
    is_done = (
        cursor.is_computed(cursor.graph[edge.user]) if cursor.view.mode == "ops" else cursor.has_visited(edge.user)
    )
    return HEAVY if is_done else THIN


def style(cursor: Cursor, node: WalkNode) -> str:
    if node.id == cursor.current.id:
        return "current"
    if cursor.view.role(node) == "cut" or is_wrong(cursor, node):
        return "cut"
    if node.id in cursor.lit:
        return "lit"
    if node.reason or not cursor.is_computed(node):
        return "faint"
    return "live" if cursor.has_visited(node.id) else "plain"


def title(cursor: Cursor, node: WalkNode, width: int) -> str:
    """A node's title, such as `scores = tanh`. It is marked ✗ if wrong by hand, ⊞ if it opens, and ! for a finding."""
    label = label_of(node)
    if label == node.op:
        names = [label]
    elif cursor.view.group_of(node):
        names = [f"{label} = {node.op}", node.op] if node.name else [node.op]
    elif node.name and node.inputs:
        names = [f"{label} = {node.op}", label]
    else:
        names = [label, node.op] if node.inputs else [label]
    if (group := cursor.view.group_of(node)) and group.kind != "function":
        names += _ends_kept(node.op)
    before = f"{HAND_MARKS['wrong']} " if is_wrong(cursor, node) else ""
    before += "⊞ " if node.folds is not None else ""
    after = " !" if is_flagged(cursor, node) else ""
    return fitting((before + name + after for name in names), width)


def _ends_kept(label: str) -> list[str]:
    """Ever shorter forms of a label such as `iterations 2–199`. Its numbers tell it from its neighbours."""
    start, _, end = label.rpartition(" ")
    return [*(f"{start[:kept].rstrip()}… {end}" for kept in range(len(start) - 2, 1, -1)), end]


def is_flagged(cursor: Cursor, node: WalkNode) -> bool:
    return node.id in cursor.view.flagged and not (node.reason or cursor.is_predicting)


def state(cursor: Cursor, node: WalkNode, width: int, waiting: str = "∇ not reached yet") -> str:
    """The node's value in the forward pass. In the backward pass, its gradient so far or why it has none."""
    if not cursor.is_computed(node):
        return "…"
    if node.reason == "constant":
        if node.op == "frozen" or (node.value is not None and node.value.size > 4):
            return fitting([f"{verdicts.verdict(node)}, {shape_text(node.shape)}", verdicts.verdict(node)], width)
        return "constant" if node.label == short(node.value, 20) else f"= {short(node.value, width - 2)}"
    if node.reason and (cursor.position >= -1 or node.is_cut):
        return fitting(verdicts.why_pruned(cursor.walk, node).choices, width)
    if not cursor.step:
        return shape_text(node.shape) if node.value is None else f"= {short(node.value, width - 2)}"
    if cursor.awaits_guess and node.id in cursor.current.inputs:
        return "∇ ?"
    gradient, is_whole = cursor.gradient(node)
    if gradient is None:
        return fitting([waiting, "∇ not yet"], width)
    return f"∇ {short(gradient, width - 2)}" if is_whole else f"∇ {short(gradient, width - 6)} + …"


def factor(cursor: Cursor, edge: Edge, width: int) -> str:
    """What the gradient was multiplied by along an edge, once the walk has gone along it."""
    if not cursor.has_visited(edge.user) or (cursor.awaits_guess and edge.user == cursor.current.id):
        return ""
    shares = cursor.view.shares(edge)
    if len(shares) != 1 or shares[0].local is None:
        return ""
    share, local = shares[0], shares[0].local
    symbols = Symbols(cursor.view, cursor.graph[edge.user], spelled_out=True)
    texts = [brief(local, 60, digits) for digits in (4, 2)] if local.size <= 4 and not share.rule.is_number else []
    texts += [] if symbols.glossary(share) else [symbols.formula(share)]  # A wire has no room to define a letter.
    return fitting([*(f"× {text}" for text in texts), ""], width)
