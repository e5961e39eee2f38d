"""Say why no gradient gets through one node, and look up its fix."""

from __future__ import annotations

import dataclasses

from gradwalk.model import Cause, Graph, Walk, WalkNode
from gradwalk.present.advice import advice_for
from gradwalk.present.names import line_from, located

COMPARISONS = {"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"}
ROUNDINGS = {"floor", "ceil", "round", "rint", "trunc", "sign"}

# A clause for each cause that a front end reports. For the other codes, the node's verdict tells enough.
CLAUSES = {
    "cast": "the cast to {dtype}{at} gives integers, which cannot be nudged",
    "detach": "a detach{at} cuts the graph on purpose",
    "data": ".data{at} gives the values without their graph",
    "no_grad": "{op}{at} runs under torch.no_grad(){since}",
    "set_grad_enabled": "{op}{at} runs under torch.set_grad_enabled(False){since}",
    "library_detach": "{text}{at} detaches it",
    "gradient": "autograd.grad{at} returns a gradient that has no graph of its own",
    "library_no_grad": "{text}{at} switches gradients off while it runs",
    "inference_mode": "{op}{at} runs under torch.inference_mode()",
    "no_derivative": "{op}{at} has no derivative in PyTorch",
    "checkpoint": "the reentrant checkpoint{at} gets no input that requires a gradient, so it keeps no graph",
    "returns_none": "the backward method of {op}{at} returns None for that input",
    "copy": "{text}{at} copies the values and leaves their graph behind",
    "new_leaf": "{text}{at} starts a new graph from the values alone",
    "written": "{text}{at} writes only the values into a parameter",
    "random": "{op}{at} draws random numbers, and PyTorch gives a draw the slope 0",
    "frozen": "it is frozen, as requires_grad was set to False{at}",
    "asked_late": "it asks for one only{at}, after the forward pass has used it",
    "deepcopy": "a deepcopy takes its place, and keeps the gradient for itself",
    "idle_layer": "the layer {layer}{at} is never called in this pass",
    "unknown": "the cause is unknown. It lies inside {op}{at}, which is {unseen} and was not seen",
    "differs": "the cause is unknown. PyTorch's graph differs from the ops that were seen",
    **dict.fromkeys(["unseen", "let_go"], "the cause is unknown. Not seen: {parts}"),
    "saved": "{clause}",
}
UNSEEN = {
    "forgotten": "what came before the {op}{at}, which was let go to save memory",
    "elsewhere": "the code that made the tensor used{at}",
    "inside": "the inside of {op}{at} ({unseen})",
    "overflowed": "the oldest ops of this pass, which were let go to save memory",
    "older_threads": "threads that were started before torch was imported",
}


def with_words(walk: Walk, node: WalkNode) -> WalkNode:
    """`node` with its `cause` and `advice` written out, if the front end gave it a cause."""
    if node.cause_data is None:
        return node
    return dataclasses.replace(node, cause=reported_cause(walk.full, node) or None, advice=fix(walk, node) or None)


def reported_cause(graph: Graph, node: WalkNode) -> str:
    """A clause for the cause that the front end gave `node`, or "" if it gave none that needs one."""
    if node.cause_data is None:
        return ""
    code, facts = node.cause_data
    since = ""
    if (start := facts.get("since")) and node.span:
        since = f" from {line_from(node.span.file, start.file, start.line)}"
    parts = "; ".join(_unseen(graph, node, part) for part in facts.get("parts", ()))
    return CLAUSES.get(code, "").format_map(
        facts | {"at": located(graph, node), "dtype": node.dtype, "since": since, "parts": parts}
    )


def _unseen(graph: Graph, node: WalkNode, part: Cause) -> str:
    there = dataclasses.replace(node, span=part.facts.get("span"), caller=part.facts.get("caller"))
    return UNSEEN[part.code].format(at=located(graph, there), **part.facts)


def cause(graph: Graph, cut: WalkNode) -> str:
    """A clause on why nothing gets through `cut`."""
    place = located(graph, cut)
    if clause := reported_cause(graph, cut):
        return clause
    if cut.is_variable:
        return f"{cut.label}{place} holds {cut.dtype} values, which cannot be nudged"
    if cut.reason == "argmax":
        return f"{cut.op}{place} returns a position, not a value"
    if cut.reason == "int_dtype" and cut.op in COMPARISONS:
        return f"the comparison{place} gives only true or false"
    if cut.reason == "int_dtype":
        what = f"the cast to {cut.dtype}" if cut.op == "astype" else cut.op
        return f"{what}{place} gives {'true or false' if cut.dtype == 'bool' else 'integers'}, which cannot be nudged"
    if cut.reason == "detached":
        return f"{'a detach' if cut.op == 'detach' else 'gw.no_grad()'}{place} cuts the graph on purpose"
    if cut.reason == "escaped":
        return f"{cut.expression or 'a conversion'}{place} takes a value out of the graph"
    if cut.op in ("power", "matrix_power"):
        return f"the power{place} has exponent 0, so it never changes"
    return f"{cut.op}{place} is flat between its jumps, so its slope is 0"


def fix(walk: Walk, cut: WalkNode, reason: str | None = None) -> str:
    """What to write instead of `cut`. Give the `reason` of the node that it costs, as a folded cut may have none."""
    code, facts = cut.cause_data or (_code(cut, reason or cut.reason), {})
    step = cut.op if cut.op in ROUNDINGS else "floor"
    return advice_for(walk.backend, walk.sources)[code].format(label=cut.label, step=step, **facts)


def _code(cut: WalkNode, reason: str | None) -> str:
    if reason == "int_dtype":
        return "int_variable" if cut.is_variable else "comparison" if cut.dtype == "bool" else reason
    if reason == "detached":
        return "detach" if cut.op == "detach" else "no_grad"
    if reason in ("argmax", "constant", "unused"):
        return reason
    return "escape" if reason == "escaped" else "exponent" if cut.op in ("power", "matrix_power") else "flat"
