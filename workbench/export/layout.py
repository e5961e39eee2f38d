"""Cut the ribbon into bands, stack them, and lead each edge from the end of one band to the start of the next."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Mapping, Sequence

from gradwalk.export.ribbon import Curve, Gate, Point, Ribbon, Stop, lay_ribbon
from gradwalk.export.text import Size
from gradwalk.model import Edge, Graph

TRACK = 14  # Between two lines that run side by side.
MARGIN = 22  # Between a band and the nearest of those lines.


@dataclasses.dataclass(frozen=True)
class Layout:
    """Where everything is. The top left corner is at 0, so y is negative."""

    size: Size
    centres: dict[int, Point]
    curves: dict[Edge, Curve]


@dataclasses.dataclass
class Band:
    left: float
    right: float
    bottom: float
    top: float
    shift: Point = 0j  # From its place in the ribbon to its place in the figure.


def lay_out(graph: Graph, nodes: Mapping[int, Size], labels: Mapping[Edge, Size]) -> Layout:
    ribbon = lay_ribbon(graph, nodes, labels)
    bands = _bands(ribbon, nodes, labels)
    gates: list[list[Gate]] = [[] for _ in bands]
    for stop in sorted(ribbon.centres, key=lambda stop: ribbon.centres[stop].imag):
        if isinstance(stop, Gate):
            gates[stop.band].append(stop)

    indent = TRACK * max(map(len, gates))
    y = 0.0
    for band, entering in zip(bands, gates, strict=True):
        y -= 0 if band is bands[0] else 2 * MARGIN + TRACK * (len(entering) - 1)
        band.shift = Point(indent - band.left, y - band.top)
        y -= band.top - band.bottom
    returns = {
        gate: _carriage_return(ribbon.centres[gate], bands[gate.band - 1], bands[gate.band], track, len(entering))
        for entering in gates
        for track, gate in enumerate(entering)
    }

    def whole_curve(stops: list[Stop]) -> Curve:
        points: list[Point] = []
        for tail, head in itertools.pairwise(stops):
            curve, shift = ribbon.curves[tail, head], bands[ribbon.band[tail]].shift
            if isinstance(tail, Gate):
                points += returns[tail][1:]
            points += [point + shift for point in curve.points[bool(points) :]]
        return Curve(points, None if curve.label is None else curve.label + shift)

    width = 2 * indent + max(band.right - band.left for band in bands)
    centres = {id: ribbon.centres[id] + bands[ribbon.band[id]].shift for id in nodes}
    return Layout(Size(width, -y), centres, {edge: whole_curve(stops) for edge, stops in ribbon.stops.items()})


def _bands(ribbon: Ribbon, nodes: Mapping[int, Size], labels: Mapping[Edge, Size]) -> list[Band]:
    """The part of the ribbon that each band covers."""
    contents: list[list[Point]] = [[] for _ in range(max(ribbon.band.values()) + 1)]
    for id, size in nodes.items():
        contents[ribbon.band[id]] += _corners(ribbon.centres[id], size)
    for (tail, _), curve in ribbon.curves.items():
        contents[ribbon.band[tail]] += curve.points
    for edge, stops in ribbon.stops.items():
        if (centre := ribbon.curves[stops[-2], stops[-1]].label) is not None:
            contents[ribbon.band[edge.user]] += _corners(centre, labels[edge])
    spans = [([point.real for point in points], [point.imag for point in points]) for points in contents]
    return [Band(min(xs), max(xs), min(ys), max(ys)) for xs, ys in spans]


def _corners(centre: Point, size: Size) -> list[Point]:
    return [centre - Point(*size) / 2, centre + Point(*size) / 2]


def _carriage_return(gate: Point, above: Band, below: Band, track: int, tracks: int) -> list[Point]:
    """Right, down, all the way left, down and right. The lowest gate has track 0, and no two tracks cross."""
    start, end = gate + above.shift, gate + below.shift
    right = above.right + above.shift.real + TRACK * (track + 1)
    left = below.left + below.shift.real - TRACK * (tracks - track)
    y = above.bottom + above.shift.imag - MARGIN - TRACK * track
    return _rounded([start, Point(right, start.imag), Point(right, y), Point(left, y), Point(left, end.imag), end])


def _rounded(corners: Sequence[Point]) -> list[Point]:
    """Straight lines with round corners, as Bézier segments."""
    points = [corners[0]]
    for before, corner, after in zip(corners, corners[1:], corners[2:], strict=False):
        enter, leave = towards(corner, before, TRACK - 3), towards(corner, after, TRACK - 3)
        points += [points[-1], enter, enter, (enter + corner) / 2, (leave + corner) / 2, leave]
    return [*points, points[-1], corners[-1], corners[-1]]


def towards(start: Point, goal: Point, distance: float) -> Point:
    return start + (goal - start) * distance / abs(goal - start)
