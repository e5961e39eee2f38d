"""A walk as plain text, for pipes and screen readers."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence

from gradwalk.model import Finding, Share, Walk, WalkNode
from gradwalk.model.values import Value, brief, shape_text
from gradwalk.model.walk import EXPRESSION
from gradwalk.present import grids, verdicts
from gradwalk.present.cursor import Cursor
from gradwalk.present.equations import summed
from gradwalk.present.findings import merged, place_of
from gradwalk.present.folded_view import FoldedView
from gradwalk.present.hand_values import comparison
from gradwalk.present.names import expression_script, label_of, line_of, printable
from gradwalk.present.saving import to_json
from gradwalk.present.steps import cuts_met, given_gradient, op_and_line, shares_summed, title
from gradwalk.present.symbols import Symbols, output_name

WRAPPER = textwrap.TextWrapper(100, "  ", "    ", break_long_words=False, break_on_hyphens=False)
MOST_ROWS, MOST_SHARES, TALLEST_GRID = 60, 8, 6


def explained(walk: Walk, form: str, check: str = "") -> tuple[str, bool]:
    """What `gradwalk explain` prints, as "text" or "json", and whether there is a finding."""
    return to_json(walk, folded=True) if form == "json" else report(walk, check), bool(walk.diagnosis)


def report(walk: Walk, check: str = "") -> str:
    """The walk as text. `check` is the command that checks the whole run, if this pass is a part of one."""
    return "".join(printable(line) + "\n" for line in _lines(walk, check))


def _lines(walk: Walk, check: str) -> Iterator[str]:
    graph, view = walk.graph, FoldedView.overview(walk, most=MOST_ROWS)
    loss = graph[graph.output]
    yield f"{walk.title}: {verdicts.headline(graph, walk.findings)}"
    counts = f"{graph.live_count} live nodes, {len(graph.pruned)} pruned"
    yield f"{output_name(walk)} = {'' if loss.value is None else brief(loss.value)}; {counts}; {walk.backend} backend"
    yield from textwrap.wrap(given_gradient(view), WRAPPER.width)
    if EXPRESSION in walk.sources:
        yield from expression_script(walk.sources[EXPRESSION])

    yield from ("", f"Findings ({len(walk.findings)})" if walk.findings else "No findings")
    if check and not walk.findings:
        yield from ("  That is only one backward pass, and many faults show over a run.", f"  For those: {check}")
    yield from _findings(walk, walk.findings)
    if walk.notes:
        yield from ("", f"Notes ({len(walk.notes)})", *_findings(walk, walk.notes))

    yield from _table("Variables", [_variable(walk, node) for node in graph.variables])
    yield from _table("Frozen", [(x.label, shape_text(x.shape), x.dtype) for x in graph.having("op", {"frozen"})])
    pruned = [node for node in view.graph.pruned if not node.is_variable]
    rows = [
        (label_of(node), op_and_line(graph, node, node.label), verdicts.why_pruned(walk, node).row) for node in pruned
    ]
    yield from _table("Pruned nodes", rows)

    if graph.steps:
        is_folded = len(view.graph.nodes) < len(graph.nodes)
        yield from ("", "Backward pass, with loops and functions folded" if is_folded else "Backward pass")
    for cursor in Cursor.finished(view).stops:
        yield from _step(cursor)


def _findings(walk: Walk, findings: Sequence[Finding]) -> Iterator[str]:
    for finding, message in merged(walk, MOST_ROWS, findings):
        lead = ", ".join(filter(None, [finding.kind, place_of(walk, finding)]))
        yield from WRAPPER.wrap(f"{lead}: {message}")


def _variable(walk: Walk, node: WalkNode) -> tuple[str, ...]:
    result = verdicts.why_pruned(walk, node).row if node.grad is None else f"gradient {brief(node.grad, 60)}"
    return node.label, line_of(walk.graph, node), result


def _table(heading: str, rows: Sequence[tuple[str, ...]]) -> Iterator[str]:
    if not rows:
        return
    yield from ("", heading)
    widths = [max(len(row[i]) for row in rows[:MOST_ROWS]) for i in range(2)]
    for label, place, text in rows[:MOST_ROWS]:
        yield f"  {label:<{widths[0]}}  {place:<{widths[1]}}  {text}"
    if len(rows) > MOST_ROWS:
        yield f"  and {len(rows) - MOST_ROWS} more, which --json lists"


def _step(cursor: Cursor) -> Iterator[str]:
    assert cursor.step
    node, shares, heading = cursor.current, cursor.step.shares, title(cursor)
    gradient = ", ".join(filter(None, ["none" if node.grad is None else brief(node.grad), shares_summed(cursor)]))
    yield f"  {heading.number}. {heading.subject}: gradient {gradient}"
    yield from (f"      {row}".rstrip() for row in (_grid(node.grad) if not shares or not cursor.position else ()))
    tally, rows = comparison(cursor, node, MOST_SHARES)
    if tally:
        yield f"       {tally}"
    for row in rows:
        yield from (f"       {row.statement}", f"         {row.verdict}: {row.numbers}")
    symbols = Symbols(cursor.view, node, spelled_out=True)
    for share in shares[:MOST_SHARES]:
        action = ", ".join(filter(None, [_action(symbols, share), summed(cursor.view, node, share)]))
        grid = _grid(share.value)
        result = "" if share.value is None else f" → {shape_text(share.value.shape) if grid else brief(share.value)}"
        yield f"       to {label_of(cursor.view.node(share.source))}: {action}{result}"
        yield from (f"        {row}".rstrip() for row in grid)
    if glossary := symbols.glossary(*shares[:MOST_SHARES]):
        yield f"       where {('; ' if symbols.glosses(*shares) else ' and ').join(glossary)}"
    if len(shares) > MOST_SHARES:
        yield f"       and to {len(shares) - MOST_SHARES} more"
    for cut in cuts_met(cursor):
        yield f"       stops at {label_of(cut)}: {verdicts.why_pruned(cursor.walk, cut).verdict}"


def _grid(value: Value | None) -> list[str]:
    """The rows of a small array of two or more axes. Any other value fits a line, or is too large to list."""
    grid = (
        grids.whole(value, WRAPPER.width - 10, TALLEST_GRID, 4) if value is not None and len(value.shape) > 1 else None
    )
    return grids.as_text(grid) if grid else []


def _action(symbols: Symbols, share: Share) -> str:
    formula = symbols.formula(share)
    if share.local is None:
        return formula
    is_plain = symbols.is_literal(share) or share.local.size > 4
    return f"times {formula}" if is_plain else f"times {formula} = {brief(share.local)}"
