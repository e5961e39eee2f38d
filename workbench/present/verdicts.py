"""The sentences about verdicts that the app, the figures and the report share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from gradwalk.cell_names import in_cell
from gradwalk.model import Finding, Graph, Walk, WalkNode
from gradwalk.present.advice import advice_for
from gradwalk.present.clauses import cause, fix, reported_cause
from gradwalk.present.names import called, listing, located

MARKS = {"live": "●", "cut": "✗", "pruned": "○", "constant": "·"}
SATURATING = {"tanh", "sigmoid", "arctan"}


class PrunedText(NamedTuple):
    """Why a node is pruned, in parts that a view lays out as it has room."""

    verdict: str  # "no gradient", "behind a cut", "a position, not a value".
    blame: str  # "cut at pick on line 7". Empty for a cut, and for a node that no cut is in the way of.
    short_blame: str  # The same by the cut's op: "cut at argmax on line 7".
    row: str  # For a table, with the reason as the JSON spells it: "pruned (argmax): cut at pick on line 7".
    choices: tuple[str, ...]  # For one line of a box, from the longest to the shortest.


def is_harmless(walk: Walk, node: WalkNode) -> bool:
    """Whether `node` is a cut that costs no variable its gradient, or is pruned only by such cuts."""
    if node.is_variable or not (node.is_cut or node.cuts):
        return False
    return walk.costly_cuts.isdisjoint([node.id] if node.is_cut else [node.id, *walk.full[node.id].cuts])


def role(walk: Walk, node: WalkNode) -> Literal["live", "cut", "pruned", "constant"]:
    """The look to draw `node` in. It is `node.role`, except that a harmless cut is as quiet as any pruned node."""
    return "pruned" if node.is_cut and is_harmless(walk, node) else node.role


def why_pruned(walk: Walk, node: WalkNode) -> PrunedText:
    """The words for a pruned node, however its graph is folded."""
    text, reason = verdict(node), str(node.reason)
    if reason == "constant":
        return PrunedText(text, "", "", text, (text,))
    if is_harmless(walk, node):
        if node.is_cut:
            choices = [f"harmless cut: {text}", "harmless cut", "harmless"]
            row = f"harmless cut ({reason})" + ("" if text == reason else f": {text}")
            return PrunedText("harmless cut", "", "", row, tuple(choices))
        text = "needs no gradient"
        return PrunedText(text, "", "", f"pruned ({reason}): {text}", (text, "needs no ∇", "no need"))
    if node.is_cut:
        gist = _own_verdict(node)[-1]
        return PrunedText(text, "", "", f"cut ({reason}): {text}", (f"cut: {text}", f"cut: {gist}", gist))
    cuts = walk.find(node.id).cuts  # A cut that is folded into a loop keeps its own op and line.
    if not (node.cuts and cuts):
        return PrunedText(text, "", "", f"pruned ({reason})", (text, reason))
    cut = walk.find(cuts[0])
    lead, place = "after the cut at" if node.is_after_cut else "cut at", located(walk.graph, cut)
    what = {"int_dtype": "integers", "escaped": "an escape"}.get(str(cut.reason), cut.op)
    span = cut.caller or cut.span  # There is room for one line only, and the user's own says the most.
    placed = f"{what}, line {in_cell(span.file, span.line)}" if span else what
    if node.is_variable:
        sign = "∇ 0" if reason == "zero_tangent" else "no ∇"
        choices = [f"{text}: {placed}", f"{sign}: {placed}", f"{sign}: {what}"]
    else:
        side = "after" if node.is_after_cut else "behind"
        choices = [f"{side} {placed}", f"{side} {what}"]
    blame = f"{lead} {cut.label}{place}"
    return PrunedText(text, blame, f"{lead} {cut.op}{place}", f"pruned ({reason}): {blame}", (*choices, what))


def verdict(node: WalkNode) -> str:
    """A few words for under a node's label. Empty for a live one."""
    if node.op == "frozen":
        return "frozen"
    if node.is_after_cut:
        return "after a cut"
    if node.reason in (None, "constant", "unused"):
        return "no gradient: unused" if node.is_variable and node.reason == "unused" else node.reason or ""
    if node.is_variable and not node.is_cut:
        return "zero gradient" if node.reason == "zero_tangent" else "no gradient"
    if node.cuts and not node.is_cut and not is_integer(node):
        return "behind a cut"
    return _own_verdict(node)[0]


def _own_verdict(node: WalkNode) -> list[str]:
    """What a node that passes no gradient is, and then a shorter way to say that, if there is one."""
    return {
        "argmax": ["a position, not a value", "a position"],
        "int_dtype": ["true or false" if node.dtype == "bool" else "an integer"],
        "zero_tangent": ["flat: slope 0", "flat"],
        "detached": ["detached"],
        "escaped": ["left the graph"],
    }.get(str(node.reason), ["cause unknown"])


def is_integer(node: WalkNode) -> bool:
    """Whether it holds integers or booleans, and so could have no gradient whatever comes after it."""
    return "float" not in node.dtype


def why_no_gradient(walk: Walk, node: WalkNode) -> tuple[str, str]:
    """A sentence on why `node` is pruned, and the fix."""
    graph = walk.graph if node.id in walk.graph else walk.full
    name = called(graph, node)
    if is_harmless(walk, node):
        cut = node if node.is_cut or (is_integer(node) and not node.is_after_cut) else graph[node.cuts[0]]
        lead = f"The walk stops at {name}" if node.is_cut else f"{name} needs no gradient"
        return f"{lead}: {cause(graph, cut)}. That is harmless: it leaves no variable without a gradient.", ""
    if (clause := reported_cause(graph, node)) and not (node.is_cut or node.cuts):
        return f"{name} gets no gradient: {clause}.", fix(walk, node)
    if node.reason == "constant":
        advice = fix(walk, node) if not is_integer(node) else ""
        return f"{name} is a constant: it depends on no variable, so no gradient is computed for it.", advice
    if node.reason == "unused" and not any(x.reason == "unused" for x in walk.full.variables):
        return f"{name} needs no gradient: the loss is not computed from it.", ""
    if node.reason == "unused":
        return f"{name} gets no gradient: the loss is not computed from it.", advice_for(walk.backend, walk.sources)[
            "unused"
        ]
    if node.is_cut:
        lead = f"{name} gets no gradient" if node.is_variable else f"The walk stops at {name}"
        return f"{lead}: {cause(graph, node)}.", fix(walk, node)
    if not node.cuts or (is_integer(node) and not node.is_after_cut):
        return f"{name} gets no gradient: {cause(graph, node)}.", ""

    cut = graph[node.cuts[0]]
    clause, advice = cause(graph, cut), fix(walk, cut, node.reason)
    if node.is_after_cut:
        return f"{name} gets no gradient, as it is computed from a cut: {clause}.", advice
    others = [
        located(graph, other).strip() for other in map(graph.__getitem__, node.cuts) if _line(other) != _line(cut)
    ]
    if any(others):
        route = f"every way from {name} to the loss meets that cut or one {listing(others, joiner='or')}"
    elif cut.reason == "escaped":
        route = f"{name} has no other way to the loss"
    else:
        several = "that line" if cut.span else "such cuts"
        route = f"{name} reaches the loss only through {'it' if len(node.cuts) == 1 else several}"
    gets = "a gradient of zero" if node.reason == "zero_tangent" else "no gradient"
    return f"{name} gets {gets}: {clause}, and {route}.", advice


def headline(graph: Graph, findings: Sequence[Finding]) -> str:
    """The whole walk in one line. Give it the graph with only composites folded."""
    if findings and findings[0].kind == "wrong_gradient":
        return findings[0].title
    reached = [called(graph, node) for node in graph.variables if not node.reason]
    missed = [called(graph, graph[f.node]) for f in findings if graph[f.node].is_variable and graph[f.node].reason]
    if missed and len(reached) > 4:
        return f"The gradient reaches {len(reached)} variables, but not {listing(missed, joiner='or')}"
    if missed and reached:
        return f"The gradient reaches {listing(reached)}, but not {listing(missed, joiner='or')}"
    if len(missed) > 1:
        return f"The gradient does not reach {listing(missed, joiner='or')}"
    if findings:
        return findings[0].title
    if len(reached) > 4:
        return f"The gradient reaches {'all ' if len(reached) == len(graph.variables) else ''}{len(reached)} variables"
    return f"The gradient reaches {listing(reached, 4)}" if reached else "No variable asks for a gradient"


def _line(node: WalkNode) -> tuple[str, int] | None:
    return node.span[:2] if node.span else None
