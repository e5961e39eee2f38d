"""The words around the graph: the findings, and each step as upstream × local = downstream."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from gradwalk.export.labels import numbers
from gradwalk.export.text import without_backticks
from gradwalk.model import Share, Walk
from gradwalk.model.values import Value
from gradwalk.present.cursor import Cursor
from gradwalk.present.equations import running_sum, summed
from gradwalk.present.findings import merged
from gradwalk.present.folded_view import FoldedView
from gradwalk.present.hand_values import Comparison, comparison
from gradwalk.present.names import gradient_name, label_of, listing
from gradwalk.present.steps import given_gradient, remark, title
from gradwalk.present.symbols import Symbols

MOST_FINDINGS, MOST_GLOSSES = 2, 2
COLUMNS = 44


class EquationPart(NamedTuple):
    sign: str  # What stands before it.
    role: str
    symbols: str
    numbers: str
    value: Value | None = None  # What `numbers` stands for, so that an array can be drawn as a grid.


class Caption(NamedTuple):
    heading: str
    equations: list[list[EquationPart]]
    notes: list[str]
    by_hand: Comparison = Comparison("", [])


def caption(cursor: Cursor, most_equations: int) -> Caption:
    if cursor.is_finished:
        return Caption("", [], introduction(cursor, _findings(cursor.walk)))
    node = cursor.current
    notes = f"{given_gradient(cursor.view)} {remark(cursor)}".strip() if cursor.is_backward else remark(cursor)
    if cursor.step is None:
        equations = [_computation(cursor)]
    elif shares := cursor.step.shares:
        symbols = Symbols(cursor.view, node, spelled_out=True)
        equations = [_chain_rule(cursor, symbols, share) for share in shares[:most_equations]]
        if rest := [label_of(cursor.view.node(share.source)) for share in shares[most_equations:]]:
            notes = f"More goes to {listing(rest)}. {notes}".strip()
        if glossary := symbols.glossary(*shares[:most_equations]):
            notes = f"Here {'; '.join(glossary)}. {notes}".strip()
    else:
        equations = [[EquationPart("", "gradient", gradient_name(node), numbers(node.grad, 2 * COLUMNS), node.grad)]]
    return Caption(title(cursor).full, equations, [notes] if notes else [], comparison(cursor, node))


def _findings(walk: Walk) -> list[str]:
    """As many findings and notes as a figure has room for."""
    messages = [message for _, message in merged(walk, 3)]
    notes = messages[:MOST_FINDINGS]
    if len(messages) > MOST_FINDINGS:
        notes.append(f"gradwalk explain lists all {len(walk.findings)} findings.")
    notes += [f"Note: {note.message}" for note in walk.notes[:MOST_FINDINGS]]
    if len(walk.notes) > MOST_FINDINGS:
        notes.append(f"gradwalk explain lists all {len(walk.notes)} notes.")
    return list(map(without_backticks, notes))


def introduction(whole: Cursor, findings: Sequence[str] = ()) -> list[str]:
    """What is said of the finished picture. A walk with findings or notes needs no other words."""
    view, walk = whole.view, whole.walk
    if view.mode == "ops":
        ops = "The backward pass: the ops that lead from the loss to each variable's gradient."
        lead = [ops if walk.graph.steps else "The backward pass has no ops, as no gradient leaves the loss."]
    elif walk.findings or walk.notes:
        lead = []
    elif whole.is_backward:
        lead = ["Each arrow carries the gradient one step back.", *_glosses(view)[:MOST_GLOSSES]]
    else:
        lead = ["The forward pass: each node's value, and whether a gradient will come back to it."]
    return list(filter(None, [*lead, *findings, given_gradient(view)]))


def _glosses(view: FoldedView) -> list[str]:
    """What the letters stand for, in each rule that is written as a textbook writes it."""
    said = {}
    for step in view.graph.steps:
        node = view.graph[step.node]
        if not view.group_of(node) and (glosses := Symbols(view, node, spelled_out=True).glosses(*step.shares)):
            said[node.op] = f"In the rule of {node.op}, {'; '.join(glosses)}."
    return list(said.values())


def _chain_rule(cursor: Cursor, symbols: Symbols, share: Share) -> list[EquationPart]:
    node, receiver = cursor.current, gradient_name(cursor.view.node(share.source))
    terms = [EquationPart("", "upstream", gradient_name(node), numbers(node.grad, COLUMNS), node.grad)]
    if share.local is None:
        terms.append(EquationPart("→", "local rule", symbols.formula(share), ""))
    else:
        formula = "" if symbols.is_literal(share) and not node.shape else symbols.formula(share)
        terms.append(EquationPart("×", "local", formula, numbers(share.local, COLUMNS), share.local))
    axes, meeting = summed(cursor.view, node, share), running_sum(cursor, share)
    sign = "→" if share.local is None or axes else "="
    name = (
        receiver if not meeting else f"{'a share' if meeting.parts == 1 else f'{meeting.parts} shares'} of {receiver}"
    )
    name = f"{name}, {axes}" if axes else name
    terms.append(EquationPart(sign, "downstream", name, numbers(share.value, COLUMNS), share.value))
    if meeting:
        terms.append(EquationPart("", "running sum", f"{receiver} so far", numbers(share.total, COLUMNS), share.total))
    return terms


def _computation(cursor: Cursor) -> list[EquationPart]:
    node, view = cursor.current, cursor.view
    result = EquationPart("→" if node.inputs else "", "value", label_of(node), numbers(node.value, COLUMNS), node.value)
    if not node.inputs:
        return [result]
    operands = map(view.node, view.own_inputs(node)[:3])
    inputs = [
        EquationPart("", "input", label_of(operand), numbers(operand.value), operand.value) for operand in operands
    ]
    op = node.op if len(node.inputs) <= 3 else f"{node.op} of {len(node.inputs)} inputs"
    return [*inputs, EquationPart("→", "op", op, ""), result]
