"""The web page of a walk. Each node and group is described once, and web/walk.js folds, lays out and steps them."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from typing import Any

from gradwalk.export.arrays import GridRoom, fitting_grid
from gradwalk.export.captions import caption, introduction
from gradwalk.export.document import document
from gradwalk.export.element_page import PageCells
from gradwalk.export.labels import in_a_line, warnings
from gradwalk.export.page_views import views_of
from gradwalk.export.view import MOST_NODES, is_spelled
from gradwalk.model import Finding, Graph, Share, Span, WalkNode
from gradwalk.model.values import Value, number, shape_text
from gradwalk.present import grids, guessing, steps, verdicts
from gradwalk.present.cursor import Cursor
from gradwalk.present.elements import HEADINGS, ElementScene
from gradwalk.present.explanation import Explanation, explain
from gradwalk.present.findings import merged, own_line
from gradwalk.present.folded_view import FoldedView
from gradwalk.present.names import label_of, printable, source_lines
from gradwalk.present.sizes import gradient_sizes
from gradwalk.present.symbols import Symbols, is_literal

MOST_EQUATIONS = 12
FEWEST_PLOTTED = 20  # Steps. A shorter walk needs no plot.
LONGEST_PATH = 60  # Of the way from a selected node towards the loss, this many nodes are lit.
ON_CARD, IN_EQUATION = GridRoom(26, 4), GridRoom(33, 8, 16, 12)  # Either fits on a phone.
ON_WIDE_SCREEN = GridRoom(56, 8)
Json = dict[str, Any]


def page(whole: Cursor, title: str, opening: ElementScene | None = None, most_nodes: int = MOST_NODES) -> bytes:
    """The page of a finished cursor, whose groups open up to about `most_nodes`. With `opening`, it is at that cell."""
    return document("walk", title, _printable(PageData(whole, opening, most_nodes).json()) | _sources(whole))


def _sources(whole: Cursor) -> Json:
    files = whole.walk.sources.items()
    return {"sources": [{"name": printable(os.path.basename(x)), "lines": source_lines(text)} for x, text in files]}


def _printable(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _printable(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return list(map(_printable, data))
    return printable(data) if isinstance(data, str) else data


def key_of(node: WalkNode) -> str:
    """`n7` for node 7, and `g2` for group 2."""
    return f"n{node.id}" if node.folds is None else f"g{node.folds}"


class PageData:
    """Gathers all that the page's script shows. An item is a node, or a group as one node."""

    def __init__(self, whole: Cursor, opening: ElementScene | None, most_nodes: int) -> None:
        self.whole, self.walk, self.has_gradients = whole, whole.walk, whole.is_backward
        self.views = views_of(whole.view, most_nodes)
        self.finest = self.views[-1]
        self.cells = PageCells(whole, opening, most_nodes)

    def json(self) -> Json:
        items: dict[str, Json] = {}
        for view in self.views:
            forward = {id: position for position, id in enumerate(view.computed, -len(view.computed))}
            for node in reversed(view.graph.nodes):  # From the loss, as the first steps have the most cells.
                if key_of(node) not in items and not (self.whole.view.left_out and is_spelled(view, node)):
                    items[key_of(node)] = self._item(view, node, forward.get(node.id))
        edges: Json = {"live": [], "stop": [], "dead": [], "constant": []}
        for edge in self.finest.graph.edges:
            kind = "dead" if edge.kind == "stop" and not self.finest.is_stop(edge) else edge.kind
            edges[kind] += [ends] if items.keys() >= set(ends := (self._key(edge.input), self._key(edge.user))) else []
        return {
            "items": list(items.values()),
            "edges": edges,
            "closed": [key for id in sorted(self.views[0].closed) if items.get(key := f"g{id}", {}).get("opens")],
            "output": self._key(self.finest.graph.output),
            "introduction": introduction(self.whole),
            "findings": list(self._findings(items)),
            "guessing": {"tolerance": guessing.TOLERANCE, "hint": guessing.HINT, "verdicts": guessing.VERDICTS},
            "plot": _plot(self.walk.graph) if self.has_gradients else None,
            "termHeadings": HEADINGS,
            "grids": self.cells.grids,
            "start": self.cells.start,
        }

    def _key(self, id: int) -> str:
        """The key of the smallest item that holds a node."""
        return key_of(self.finest.graph[id])

    def _span(self, span: Span | None) -> list[int] | None:
        """A span with the number of its file in place of the name."""
        sources = self.walk.sources
        return [list(sources).index(span.file), *span[1:]] if span and span.file in sources else None

    def _value(self, value: Value | None, text: str, grid: grids.ArrayGrid | None) -> tuple[str, int | None] | None:
        """A value as its text, and the number of its grid if it has one."""
        return None if value is None else (text, self.cells.numbered(grid) if grid and grid.slices else None)

    def _on_card(self, value: Value | None) -> tuple[str, int | None] | None:
        return self._value(value, in_a_line(value), fitting_grid(value, ON_CARD))

    def _item(self, view: FoldedView, node: WalkNode, position: int | None) -> Json:
        whole, group, role = Cursor.finished(view, self.has_gradients), view.group_of(node), view.role(node)
        name = group.label if group else label_of(node)
        is_live = self.has_gradients and node.id in view.graph.step_of
        item = {
            "key": key_of(node),
            "id": node.id,
            "parent": None if node.group is None else f"g{node.group}",
            "role": role,
            "name": ("✂ " if role == "cut" else "⊞ " if group else "") + name,
            "details": _details(view, node, name),
            "value": None if is_literal(node) else self._on_card(node.value),
            "grad": self._on_card(node.grad) if is_live else None,
            "verdict": _verdict(view, node),
            "alarms": [line.text for line in warnings(whole, node)],
            "span": self._span(node.span),
            "why": None if view.mode == "ops" else self._why(view, node),
            "forward": None if position is None else self._forward(Cursor(view, position)),
            "backward": self._backward(Cursor(view, view.graph.step_of[node.id])) if is_live else None,
        }
        if node.folds is None:
            return item
        folded = self.walk.groups[node.folds]
        opens, kind = folded.id not in self.finest.closed, "group" if group else "composite"
        return item | {"folds": kind, "opens": opens, "size": f"{folded.size:,} ops", "groupName": folded.label}

    def _why(self, view: FoldedView, node: WalkNode) -> Json:
        def told(why: Explanation) -> Json:
            return {"question": why.question, "text": why.text, "fix": why.fix}

        why = explain(self.walk, node, view.graph if node.folds is not None else None, longest_path=LONGEST_PATH)
        path = list(dict.fromkeys(map(self._key, (*why.path, *node.cuts[:1]))))
        is_telling = not node.reason and (self.walk.findings or self.walk.notes)  # For predict mode.
        plain = told(explain(self.walk, node, with_findings=False, longest_path=0)) if is_telling else None
        return told(why) | {"path": path, "withoutFindings": None if plain == told(why) else plain}

    def _forward(self, stop: Cursor) -> Json:
        title = steps.title(stop)  # Its number depends on the folding, so the page counts.
        return self._words(stop) | {"kind": title.kind, "heading": title.subject}

    def _backward(self, stop: Cursor) -> Json:
        assert stop.step
        title, symbols = steps.title(stop), Symbols(stop.view, stop.current, spelled_out=True)
        guess: Json | None = None
        if stop.step.shares:
            asked = guessing.question(stop, spelled_out=True)
            letters = [*symbols.glossary(*stop.step.shares[:MOST_EQUATIONS]), *guessing.givens(stop, asked.where)]
            guess = {"question": asked.text, "name": asked.name, "answer": repr(asked.answer)}
            guess |= {"shown": number(asked.answer), "letters": letters}
        return self._words(stop) | {
            "number": title.number.replace("–", "-"),
            "first": title.first,
            "last": title.last,
            "shares": [self._share(symbols, share) for share in stop.step.shares],
            "guess": guess,
            "letters": [
                f"{x} = {stop.view.node(id).label}" for id, x in Symbols(stop.view, stop.current).letters.items()
            ],
            "cells": self.cells.of_step(stop),
        }

    def _share(self, symbols: Symbols, share: Share) -> Json:
        rule = "" if symbols.view.group_of(symbols.node) else symbols.formula(share)
        return {
            "source": share.source,
            "to": self._key(share.source),
            "rule": f"× {rule}" if rule and share.local is not None else rule,
            "total": self._on_card(share.total),
        }

    def _words(self, stop: Cursor) -> Json:
        heading, equations, notes, (tally, rows) = caption(stop, MOST_EQUATIONS)

        def term(sign: str, role: str, symbols: str, text: str, value: Value | None) -> Json:
            grid = fitting_grid(value, IN_EQUATION)
            if value is not None and not grid and len(value.shape) in (1, 2):  # Blocks of a stack would read as noise.
                grid = grids.heat_map(value, IN_EQUATION.characters, IN_EQUATION.rows)
            shown: list[Any] = [*(self._value(value, text, grid) or ())]
            if (not grid or grid.is_heat_map) and (wide := fitting_grid(value, ON_WIDE_SCREEN)):
                shown.append(self.cells.numbered(wide))
            return {"sign": sign, "role": role, "symbols": symbols, "value": shown or None}

        hand = [
            {
                "mark": row.given.mark,
                "statement": row.statement,
                "values": f"{row.verdict}: {row.numbers}",
                "span": self._span(row.given.span),
            }
            for row in rows
        ]
        written = [[term(*part) for part in parts] for parts in equations]
        return {"heading": heading, "equations": written, "notes": notes, "tally": tally, "hand": hand}

    def _findings(self, items: dict[str, Json]) -> Iterator[Json]:
        """Every finding, and then every note, each with its node and the node that causes it."""
        walk, is_ops = self.walk, self.finest.mode == "ops"

        def told(finding: Finding, text: str, is_note: bool) -> Json:
            ids = [finding.node, *([] if finding.cause is None else [finding.cause])]
            if finding.kind == "wrong_gradient" and finding.cause is None and walk.first_wrong:
                ids.insert(0, walk.first_wrong[0])
            keys = [self._key(self.finest.graph.output)] if is_ops else [key_of(self._holder(id)) for id in ids]
            span = self._span(own_line(walk, finding) or walk.graph[ids[-1]].span)
            title = f"Note: {finding.title}" if is_note else finding.title
            return {"title": title, "text": text, "isNote": is_note, "span": span, "nodes": [*filter(items.get, keys)]}

        yield from (told(finding, text, False) for finding, text in merged(walk, 3))
        yield from (told(note, note.message, True) for note in walk.notes)

    def _holder(self, id: int) -> WalkNode:
        """The node that shows this one when loops and functions are as open as the page allows."""
        node = self.finest.graph[id]
        return self.walk.graph[id] if not self.finest.group_of(node) else node


def _plot(graph: Graph) -> Json | None:
    """The height of the gradient's size at each step, from 0 to 1 on a log scale. Zero, NaN and infinity have none."""
    sizes = gradient_sizes(graph).tolist() if len(graph.steps) >= FEWEST_PLOTTED else []
    if not (plotted := [size for size in sizes if 0 < size < math.inf]):
        return None
    low, high = math.log(min(plotted)), math.log(max(plotted))
    heights = [round((math.log(x) - low) / (high - low or 1), 3) if 0 < x < math.inf else None for x in sizes]
    ends = f"{number(min(plotted), 2)} to {number(max(plotted), 2)}"
    return {"heights": heights, "steps": len(graph.steps), "caption": f"Gradient size at each step: {ends}, log scale"}


def _details(view: FoldedView, node: WalkNode, name: str) -> str:
    """What follows a card's name: its op, its line, and its shape if its numbers do not show that."""
    what = steps.op_and_line(view.walk.graph, node, name) if node.role != "constant" else ""
    if view.group_of(node) and node.name:
        what = f"gives {label_of(node)}, {what}".removesuffix(", ")
    elif node.origin is not None and node.op != "seed":
        what = f"rule of {view.walk.graph[node.origin].op}"
    has_grid = fitting_grid(node.value, ON_CARD)
    return ", ".join(filter(None, [what, shape_text(node.shape) if node.shape and not has_grid else ""]))


def _verdict(view: FoldedView, node: WalkNode) -> list[str]:
    if node.role == "constant" or not node.reason:
        return []
    why = verdicts.why_pruned(view.walk, node)
    return [f"{why.verdict}: {why.short_blame}" if node.is_variable and why.short_blame else why.verdict]
