"""Have Graphviz lay the graph out as one long ribbon, from left to right. Lengths are in points, and y points up.

Where the ribbon will be cut into bands, edges pass through gates. All the edges from one node share a gate, so a
weight that is used a hundred times makes one long line and not a hundred.
"""

from __future__ import annotations

import bisect
import dataclasses
import itertools
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import graphviz

from gradwalk.export.columns import band_starts, columns_of, keep_leaves_with_users, spine_of
from gradwalk.export.render import render
from gradwalk.export.text import Size
from gradwalk.model import Edge, Graph

Point = complex  # x + yj, so that moving a point is an addition.


class Gate(NamedTuple):
    """Where the edges of one kind from one node enter a band."""

    band: int
    input: int
    kind: str


class Curve(NamedTuple):
    points: list[Point]  # Cubic Bézier segments that share their ends.
    label: Point | None


Stop = int | Gate  # A node's id, or a gate.


@dataclasses.dataclass(frozen=True)
class Ribbon:
    band: dict[Stop, int]
    centres: dict[Stop, Point]
    stops: dict[Edge, list[Stop]]  # An edge's input, the gates on its way, and its user.
    curves: dict[tuple[Stop, Stop], Curve]


def lay_ribbon(graph: Graph, nodes: Mapping[int, Size], labels: Mapping[Edge, Size]) -> Ribbon:
    column = columns_of(graph)
    starts = band_starts(graph, column, nodes, labels)
    keep_leaves_with_users(graph, column, starts)
    band: dict[Stop, int] = {id: bisect.bisect_right(starts, column[id]) for id in nodes}
    rank: dict[Stop, int] = {id: column[id] + band[id] for id in nodes}
    stops: dict[Edge, list[Stop]] = {}
    for edge in graph.edges:
        gates = [Gate(at + 1, edge.input, edge.kind) for at in range(band[edge.input], band[edge.user])]
        band |= {gate: gate.band for gate in gates}
        rank |= {gate: starts[gate.band - 1] + gate.band - 1 for gate in gates}
        stops[edge] = [edge.input, *gates, edge.user]

    names = {stop: f"s{number}" for number, stop in enumerate(rank)}
    dot = graphviz.Digraph(
        graph_attr={"rankdir": "LR", "nodesep": "0.42", "ranksep": "0.3", "nslimit": "20"},
        node_attr={"shape": "box", "fixedsize": "true", "label": ""},
        edge_attr={"dir": "none"},
    )
    _add_stops(dot, graph, names, rank, nodes)
    hops = _add_hops(dot, graph, names, rank, stops, labels)
    _raise_side_inputs(dot, graph, names, rank)
    drawn = json.loads(render([dot.source], "json0", "dot")[0])
    places = {item["name"]: _point(item["pos"]) for item in drawn["objects"] if "pos" in item}
    curves = {hops[int(item["id"])]: _curve(item) for item in drawn.get("edges", ()) if item.get("id")}
    for (tail, head), curve in curves.items():
        if abs(curve.points[0] - places[names[head]]) < abs(curve.points[-1] - places[names[head]]):
            curve.points.reverse()
    for edge, size in labels.items():
        if size.height and rank[edge.input] == rank[edge.user]:
            points = curves[edge.input, edge.user].points
            curves[edge.input, edge.user] = Curve(points, (points[0] + points[-1]) / 2 + size.width / 2 + 10)
    return Ribbon(band, {stop: places[name] for stop, name in names.items()}, stops, curves)


def _columns(rank: dict[Stop, int]) -> dict[int, list[Stop]]:
    columns: dict[int, list[Stop]] = {at: [] for at in range(max(rank.values()) + 1)}
    for stop, at in rank.items():
        columns[at].append(stop)
    return columns


def _raise_side_inputs(dot: graphviz.Digraph, graph: Graph, names: dict[Stop, str], rank: dict[Stop, int]) -> None:
    """An input that shares a column with only the spine goes above it, so that all such inputs form one row."""
    spine = spine_of(graph)
    for stops in _columns(rank).values():
        if len(stops) == 2 and isinstance(stops[0], int) and isinstance(stops[1], int):
            side, main = sorted((graph[stops[0]], graph[stops[1]]), key=lambda node: node.id in spine)
            if main.id in spine and not side.inputs and graph.users[side.id] != [main.id]:
                dot.edge(names[side.id], names[main.id], weight="1")


def _add_stops(
    dot: graphviz.Digraph, graph: Graph, names: dict[Stop, str], rank: dict[Stop, int], nodes: Mapping[int, Size]
) -> None:
    for at, stops in _columns(rank).items():
        with dot.subgraph(graph_attr={"rank": "same"}) as column:
            for stop in stops:
                width, height = Size(1, 1) if isinstance(stop, Gate) else nodes[stop]
                shape = "octagon" if not isinstance(stop, Gate) and graph[stop].is_cut else "box"
                column.node(names[stop], width=f"{width / 72:.3f}", height=f"{height / 72:.3f}", shape=shape)
            # A ruler along the ribbon holds unconnected parts of the graph in their columns.
            column.node(f"r{at}", width="0.01", height="0.01")
        if at:
            dot.edge(f"r{at - 1}", f"r{at}", weight="0")


def _add_hops(
    dot: graphviz.Digraph,
    graph: Graph,
    names: dict[Stop, str],
    rank: dict[Stop, int],
    stops: dict[Edge, list[Stop]],
    labels: Mapping[Edge, Size],
) -> list[tuple[Stop, Stop]]:
    """One Graphviz edge for each pair of stops that follow one another. Its id is its place in the result."""
    spine = spine_of(graph)
    hops: dict[tuple[Stop, Stop], None] = {}
    for edge in graph.edges:
        for tail, head in itertools.pairwise(stops[edge]):
            if (tail, head) in hops:
                continue
            is_straight = edge.input in spine and edge.user in spine and rank[edge.user] - rank[edge.input] <= 2
            options = {"id": str(len(hops)), "weight": "60" if is_straight else "4"}
            is_upright = rank[tail] == rank[head]
            if is_upright:
                options |= {"weight": "1", "minlen": "2" if labels[edge].height else "1"}
            elif head == edge.user and edge.kind != "constant":
                options["label"] = _blank(labels[edge])
            if isinstance(tail, Gate):
                options["tailport"] = "e"
            if isinstance(head, Gate):
                options["headport"] = "w"
            is_turned = is_upright and edge.kind == "dead" and graph[edge.input].status == "live"
            dot.edge(*((names[head], names[tail]) if is_turned else (names[tail], names[head])), **options)
            hops[tail, head] = None
    return list(hops)


def _blank(size: Size) -> str:
    cell = f'<td width="{max(size.width + 12, 20):.0f}" height="{size.height + 8:.0f}"></td>'
    return f'<<table border="0" cellspacing="0" cellpadding="0"><tr>{cell}</tr></table>>'


def _curve(item: dict[str, Any]) -> Curve:
    return Curve([_point(text) for text in item["pos"].split()], _point(item["lp"]) if "lp" in item else None)


def _point(text: str) -> Point:
    return Point(*map(float, text.split(",")))
