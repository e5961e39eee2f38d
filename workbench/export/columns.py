"""Put the nodes in columns, and break a long row of columns into bands, as text breaks into lines."""

from __future__ import annotations

import collections
import itertools
import math
from collections.abc import Mapping, Sequence

from gradwalk.export.text import Size
from gradwalk.model import Edge, Graph

SLIDE = 2.1  # The width of a slide over the height that its title and legend leave.
NARROWEST, WIDEST = 1500, 4000  # A row that is narrower stays whole, and no band is much wider.
GAP = 36


def columns_of(graph: Graph) -> dict[int, int]:
    """Each node stands as close to its users as it can. A dead end may stand right above the live node that it meets."""
    order = sorted(graph.nodes, key=lambda node: bool(node.inputs))
    upright = _upright_edges(graph)
    column: dict[int, int] = {}
    for node in order:
        column[node.id] = max((column[x] + ((x, node.id) not in upright) for x in node.inputs), default=0)
    for node in reversed(order):
        latest = (column[user] - ((node.id, user) not in upright) for user in graph.users[node.id])
        column[node.id] = min(latest, default=column[node.id])

    crowd = collections.Counter(column[node.id] for node in order if node.inputs or node.role != "constant")
    for node in order:
        if node.role == "constant" and not node.inputs and len(users := graph.users[node.id]) == 1:
            here, above = column[node.id], column[users[0]]
            column[node.id] = above if crowd[above] == 1 and crowd[here] != 1 else here
            crowd[column[node.id]] += 1
    used = {old: new for new, old in enumerate(sorted(set(column.values())))}
    return {id: used[old] for id, old in column.items()}


def keep_leaves_with_users(graph: Graph, column: dict[int, int], starts: Sequence[int]) -> None:
    """An input that a break would part from its only user moves into that user's column."""
    taken = {id for edge in graph.edges if column[edge.input] == column[edge.user] for id in edge[:2]}
    for node in graph.nodes:
        users = graph.users[node.id]
        if not node.inputs and len(users) == 1 and users[0] not in taken and column[users[0]] in starts:
            column[node.id] = column[users[0]]
            taken.add(users[0])


def _upright_edges(graph: Graph) -> set[tuple[int, int]]:
    """The edges between a live node and a pruned one that may run within a column: at most one for each node."""
    upright, taken = set(), set()
    for source, user, kind in reversed(graph.edges):
        is_border = kind != "constant" and graph[source].status != graph[user].status
        if is_border and taken.isdisjoint((source, user)):
            upright.add((source, user))
            taken |= {source, user}
    return upright


def spine_of(graph: Graph) -> set[int]:
    """The longest chain into the output, live if possible. It is drawn as a straight line."""
    depth: dict[int, int] = {}
    for node in graph.nodes:
        depth[node.id] = 1 + max((depth.get(x, 0) for x in node.inputs), default=0)
    chain = [max(graph.nodes, key=lambda node: depth[node.id]) if not graph.steps else graph[graph.output]]
    while inputs := [graph[x] for x in chain[-1].inputs if graph[x].role != "constant"]:
        chain.append(max(inputs, key=lambda node: (node.status == "live", depth[node.id])))
    return {node.id for node in chain}


def band_starts(graph: Graph, column: Mapping[int, int], nodes: Mapping[int, Size], labels: Mapping[Edge, Size]) -> list[int]:
    """The first column of each band after the first, chosen so that the figure is as large as can be on a slide."""
    count = max(column.values()) + 1
    node_widths, label_widths, heights = [0.0] * count, [0.0] * count, [0.0] * count
    for id, size in nodes.items():
        node_widths[column[id]] = max(node_widths[column[id]], size.width)
        heights[column[id]] += size.height + GAP
    passing: list[set[int]] = [set() for _ in range(count)]  # The values that enter each column from the left.
    for edge, size in labels.items():
        if graph[edge.input].inputs or len(graph.users[edge.input]) > 1:
            for at in range(column[edge.input] + 1, column[edge.user] + 1):
                passing[at].add(edge.input)
        label_widths[column[edge.user]] = max(label_widths[column[edge.user]], size.width)
    lefts = [0.0, *itertools.accumulate(a + b + GAP for a, b in zip(node_widths, label_widths, strict=True))]
    if lefts[-1] <= NARROWEST:
        return []

    def slide_width(starts: list[int]) -> float:
        bands = list(itertools.pairwise([0, *starts, count]))
        width = max(lefts[end] - lefts[start] for start, end in bands)
        height = sum(max(heights[start:end]) + GAP * len(passing[start]) for start, end in bands)
        return max(width, SLIDE * height)

    fewest = math.ceil(lefts[-1] / WIDEST)
    return min((_breaks(lefts, passing, bands) for bands in range(fewest, fewest + 5)), key=slide_width)


def _breaks(lefts: Sequence[float], passing: Sequence[set[int]], bands: int) -> list[int]:
    """Breaks into about equal bands, at places that few edges cross."""
    starts = set()
    for band in range(1, bands):
        ideal = lefts[-1] * band / bands
        costs = [(abs(lefts[at] - ideal) + 120 * len(passing[at]), at) for at in range(1, len(passing))]
        starts.add(min(costs, default=(0, 0))[1])
    return sorted(starts - {0})
