"""Turn the options of an export into the cursor that it is drawn from."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Collection

from gradwalk.engine.errors import GradwalkError
from gradwalk.export.circuit_labels import SIGNS
from gradwalk.model import Graph, Walk, WalkNode
from gradwalk.model.values import shape_text
from gradwalk.model.walk import EXPRESSION
from gradwalk.present.cursor import Cursor
from gradwalk.present.folded_view import FoldedView, Mode
from gradwalk.present.names import label_of
from gradwalk.present.symbols import is_literal

MODES: dict[str, Mode] = {"walk": "all", "forward": "all", "backward": "ops"}
FEW_NODES, MOST_NODES = 12, 2000


def view_of(
    walk: Walk,
    kind: str = "walk",
    unfold: bool = False,
    closed: Collection[int] | None = None,
    revealed: int | None = None,
    is_circuit: bool = False,
) -> Cursor:
    """The finished picture of one of a walk's graphs. Unless `closed` is given, the node `revealed` is in sight."""
    if kind not in MODES:
        raise GradwalkError(f"there is no graph called {kind!r}. Choose walk, forward or backward.")
    if unfold and closed is not None:
        raise GradwalkError("unfold and closed both say what to fold. Give only one of them.")
    if unknown := [id for id in (() if closed is None else closed) if id not in range(len(walk.groups))]:
        raise GradwalkError(f"this walk has no group {unknown[0]!r}. closed takes ids from walk.groups.")
    closed = walk.composites if unfold else closed
    view = (
        FoldedView.overview(walk, MODES[kind]) if closed is None else FoldedView(walk, frozenset(closed), MODES[kind])
    )
    if revealed is not None and closed is None:
        view = view.revealing(revealed)
    if is_circuit:
        _check_single_numbers(view)
    if is_circuit or len(view.graph.nodes) > FEW_NODES:
        spelled = frozenset(node.id for node in view.graph.nodes if is_spelled(view, node, is_circuit))
        view = dataclasses.replace(view, left_out=spelled)
    if len(view.graph.nodes) > MOST_NODES:
        raise GradwalkError(
            f"this figure would show {len(view.graph.nodes):,} nodes, and the limit is {MOST_NODES:,}. "
            "Leave loops and functions folded, or export a .json and open that in the app."
        )
    return Cursor.finished(view, backward=kind == "walk")


def without_lines(walk: Walk) -> Walk:
    """`walk` with no places in the source, so that no label or sentence about a node cites a line."""

    def stripped(graph: Graph) -> Graph:
        nodes = graph.columns.nodes
        blanks = {field: [None] * len(nodes[field]) for field in ("span", "caller") if field in nodes}
        return Graph(dataclasses.replace(graph.columns, nodes=nodes | blanks), graph.output)

    groups = tuple(dataclasses.replace(group, span=None) for group in walk.groups)
    backward = walk.saved_backward and stripped(walk.saved_backward)
    return dataclasses.replace(walk, full=stripped(walk.full), groups=groups, saved_backward=backward)


def for_figure(walk: Walk, bare: bool = False) -> Walk:
    """`walk` as a figure cites it. The lines of an expression are those of a script that its user never saw."""
    return without_lines(walk) if bare or EXPRESSION in walk.sources else walk


def _check_single_numbers(view: FoldedView) -> None:
    if array := next((node for node in view.graph.nodes if math.prod(node.shape) != 1), None):
        raise GradwalkError(
            f"a circuit carries one number on each wire, but {label_of(array)} is an array "
            f"({shape_text(array.shape)}). Leave the style out, and arrays are drawn as grids."
        )


def is_spelled(view: FoldedView, node: WalkNode, is_circuit: bool = False) -> bool:
    """Whether a node is a number that its users' labels show, as `h ** 2` does, and that no finding is about."""
    if node.op != "constant" or node.shape or node.name or node.inputs or not (users := view.graph.users[node.id]):
        return False
    is_blamed = any(node.id in (finding.node, finding.cause) for finding in view.walk.findings)
    return not is_blamed and all((_signs if is_circuit else _spells)(view.graph[user], node) for user in users)


def _signs(user: WalkNode, number: WalkNode) -> bool:
    """Whether the number can be part of the op's sign in a circuit, as in `+1`."""
    return user.op in SIGNS and user.folds is None and is_literal(number) and len(set(user.inputs)) == 2


def _spells(user: WalkNode, number: WalkNode) -> bool:
    return user.name is None and user.label != user.op and number.label in (user.expression or "")
