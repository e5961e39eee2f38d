"""Print a rule from the graph that it built, so that the formula on screen is the one that ran."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gradwalk.engine.node import Node
from gradwalk.engine.op import CONSTANT, Elementwise
from gradwalk.engine.ops.indexing import SLOT
from gradwalk.model.values import brief
from gradwalk.model.wording import USERS_RULE

LONGEST = 60
UPSTREAM = "∇"
LOGIC, COMPARISON, SUM, PRODUCT, SIGN, POWER, ATOM = range(7)
INFIX = {
    "add": (" + ", SUM),
    "subtract": (" - ", SUM),
    "multiply": ("·", PRODUCT),
    "divide": (" / ", PRODUCT),
    "floor_divide": (" // ", PRODUCT),
    "matmul": (" @ ", PRODUCT),
    "equal": (" == ", COMPARISON),
    "less": (" < ", COMPARISON),
    "less_equal": (" ≤ ", COMPARISON),
    "greater": (" > ", COMPARISON),
    "greater_equal": (" ≥ ", COMPARISON),
    "bitwise_and": (" and ", LOGIC),
    "bitwise_or": (" or ", LOGIC),
}
SUPERSCRIPTS = {"2": "²", "3": "³"}


class Term(NamedTuple):
    text: str
    binds: int = ATOM

    def within(self, binds: int) -> str:
        return self.text if self.binds >= binds else f"({self.text})"


ONE, MINUS_ONE = Term("1"), Term("-1", SIGN)


def formula(node: Node, position: int, gradient: Node, share: Node, label: Callable[[Node], str | None]) -> str:
    """For an elementwise op, the local derivative for one input. For any other, what is done to the gradient."""
    if node.op.is_user_rule:
        return f"{USERS_RULE} {node.op.name}"
    if node.op.words:
        choices = node.op.words.split("|")
        return choices[min(position, len(choices) - 1)].format(key=_key(node, label))

    is_local = isinstance(node.op, Elementwise)
    roles = ["input"] if len(node.inputs) == 1 else ["left", "right"] if len(node.inputs) == 2 else []
    terms = {gradient: ONE if is_local else Term(UPSTREAM), node: symbol(label(node), "result")}
    for number, source in enumerate(node.inputs):
        terms[source] = symbol(label(source), roles[number] if roles else f"input{number + 1}")
    while share not in terms and share.op.name in ("sum", "reshape", "astype") and is_local:
        share = share.inputs[0]  # That is the projection, not the rule.
    text = _term(share, terms).text
    return text if len(text) <= LONGEST else f"the {'slope' if is_local else 'pullback'} of {node.op.name}"


def symbol(label: str | None, otherwise: str) -> Term:
    if not label or len(label) > 16:
        return Term(otherwise)
    is_atom = label[0] != "-" and (" " not in label or (label[0] == "[" and label[-1] == "]"))
    return Term(label, ATOM if is_atom else LOGIC)


def _term(node: Node, terms: dict[Node, Term]) -> Term:
    if node not in terms:
        terms[node] = _spell(node, terms)
    return terms[node]


def _spell(node: Node, terms: dict[Node, Term]) -> Term:
    name = node.op.name
    if node.op is CONSTANT:
        text = brief(np.asarray(node.value), 16)
        return Term(text, SIGN if text[0] == "-" else ATOM)
    parts = [_term(source, terms) for source in node.inputs]
    if node.call and node.call.name == "outer" and name == "multiply":
        return Term(f"outer({parts[0].text}, {parts[1].text})")
    if name in ("astype", "reshape", "broadcast_to"):
        return parts[0]
    if name == "transpose":
        text = parts[0].within(ATOM)
        return Term(text.removesuffix(".T") if text.endswith(".T") else f"{text}ᵀ")
    if name == "negative":
        return Term(f"-{parts[0].within(PRODUCT)}", SIGN)
    if name == "power":
        exponent = SUPERSCRIPTS.get(parts[1].text) or f"^{parts[1].within(ATOM)}"
        return Term(parts[0].within(ATOM) + exponent, POWER)
    if name == "multiply" and parts[0] in (ONE, MINUS_ONE):
        return parts[1] if parts[0] == ONE else Term(f"-{parts[1].within(PRODUCT)}", PRODUCT)
    if name == "where":
        return Term(f"{parts[1].within(SUM)} if {parts[0].text} else {parts[2].within(SUM)}", LOGIC)
    if name in INFIX:
        sign, binds = INFIX[name]
        return Term(parts[0].within(binds) + sign + parts[1].within(binds + (name not in ("add", "multiply"))), binds)
    return Term(f"{name}({', '.join(part.text for part in parts)})")


def _key(node: Node, label: Callable[[Node], str | None]) -> str:
    """An index as the user would write it, with the values of small index arrays filled in."""
    key = node.params.get("key", ())
    arrays = iter(node.inputs[len(node.inputs) - sum(part is SLOT for part in key) :])
    parts = []
    for part in key:
        if part is SLOT:
            array = next(arrays)
            parts.append(brief(np.asarray(array.value), 12) if array.size <= 3 else symbol(label(array), "…").text)
        elif isinstance(part, slice):
            bounds = ["" if n is None else str(n) for n in (part.start, part.stop, part.step)]
            parts.append(":".join(bounds if bounds[2] else bounds[:2]))
        else:
            parts.append("..." if part is Ellipsis else str(part))
    return f"[{', '.join(parts)}]"
