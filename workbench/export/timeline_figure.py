"""Draw a training run: its losses, a row of small charts for each variable or module, and its findings."""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

from gradwalk.export import style
from gradwalk.export.shapes import Picture
from gradwalk.export.text import Line, without_backticks
from gradwalk.model.check import Check
from gradwalk.present import run_report, timeline
from gradwalk.present.remarks import counted, message
from gradwalk.present.timeline import ABSENT, MEASURES, Series

WIDTH, MARGIN, NAMES = 960, 24, 216
ROW, CHART, VALUE = 30, 120, 72  # The height of a row and of a loss's chart, and the width of a number.
MOST_ROWS, MOST_LOSSES, MOST_REMARKS = 24, 4, 6


class Area(NamedTuple):
    """Where one chart goes, and the last pass that it spans."""

    left: float
    top: float
    width: float
    height: float
    last: int

    def x(self, pass_number: int) -> float:
        return self.left + self.width * ((pass_number - 1) / (self.last - 1) if self.last > 1 else 0.5)


def figure(check: Check, title: str | None = None) -> Picture:
    assert check.history
    picture = Picture(WIDTH, MARGIN)
    _write(picture, Line(title or without_backticks(run_report.title(check)), 20, bold=True), 72)
    for series in timeline.losses(check.history)[:MOST_LOSSES]:
        area = Area(MARGIN + NAMES, picture.height + 28, WIDTH - 2 * MARGIN - NAMES, CHART, check.passes)
        picture.text((MARGIN, area.top + 14), _clipped(series.name, 16), 15, bold=True)
        loss_chart(picture, check, series, area)
        picture.height = area.top + CHART + 22
    _table(picture, check)
    for at, remark in enumerate([*check.findings, *check.notes][:MOST_REMARKS], 1):
        is_finding = at <= len(check.findings)
        lead = f"{at if is_finding else 'Note'}: {run_report.lead(check, remark)}"
        picture.height += 12
        _write(picture, Line(lead, 14, style.ORANGE if is_finding else style.GREY, bold=True), 100)
        _write(picture, Line(without_backticks(message(check, remark)), 14), 118)
    picture.height += MARGIN
    return picture


def _write(picture: Picture, line: Line, columns: int) -> None:
    for row in line.wrapped(columns, 8):
        picture.height += 1.35 * row.size
        picture.text((MARGIN, picture.height), row.text, row.size, row.colour, row.bold)


def loss_chart(picture: Picture, check: Check, series: Series, area: Area) -> None:
    """A loss with its axes, and a numbered line at each pass at which a finding starts."""
    scale, bottom = series.scale, area.top + area.height
    for value, y in (scale.high, area.top + 10), (scale.low, bottom):
        picture.text((area.left - 6, y), series.text(value), 12, style.GREY, anchor="end")
    if scale.is_logarithmic:
        picture.text((area.left - 6, area.top + area.height / 2 + 4), "log scale", 12, style.GREY, anchor="end")
    picture.text((area.left, bottom + 16), "pass 1", 12, style.GREY)
    picture.text((area.left + area.width, bottom + 16), f"{area.last:,}", 12, style.GREY, anchor="end")
    for pass_number, numbers in timeline.marked_passes(check.findings).items():
        x = area.x(pass_number)
        picture.path([(x, area.top - 4), (x, bottom)], style.ORANGE)
        label = f"▼ {', '.join(map(str, numbers))}"
        picture.text((x - 5, area.top - 6), label, 13, style.ORANGE, bold=True)
    curve(picture, series, area, 2)


def curve(picture: Picture, series: Series, area: Area, width: float = 1.5) -> None:
    """One series on a grey ground. A stretch of NaN or infinity is a band that says so."""
    scale, bottom = series.scale, area.top + area.height
    picture.box((area.left, area.top), (area.left + area.width, bottom), style.LIGHT_GREY)
    pairs = zip(series.passes, series.values, strict=True)
    for is_finite, group in itertools.groupby(pairs, lambda pair: math.isfinite(pair[1])):
        stretch = list(group)
        if is_finite:
            spots = [(area.x(at), bottom - 2 - (area.height - 4) * scale.height(value)) for at, value in stretch]
            picture.path(spots, style.BLUE, width)
            continue
        left, right = area.x(stretch[0][0]) - 1, area.x(stretch[-1][0]) + 1
        picture.box((left, area.top), (right, bottom), style.YELLOW)
        label = series.text(stretch[-1][1]) if right - left > 30 else "!"
        picture.text(((left + right) / 2, area.top + area.height / 2 + 4), label, 12, style.ORANGE, True, "middle")


def _table(picture: Picture, check: Check) -> None:
    assert check.history
    rows = timeline.rows(check, timeline.has_many_variables(check.history))
    chosen = sorted(rows, key=lambda row: not row.findings)[:MOST_ROWS]
    column = (WIDTH - 2 * MARGIN - NAMES) / len(MEASURES)
    picture.height += 24
    picture.text((MARGIN, picture.height), "with the value at the end", 12, style.GREY)
    for at, heading in enumerate(MEASURES.values()):
        picture.text((MARGIN + NAMES + at * column, picture.height), heading, bold=True)
    picture.height += 8
    for row in (row for row in rows if row in chosen):
        baseline, flag = picture.height + 17, f" ▼ {row.findings[0]}" if row.findings else ""
        name = _clipped(row.name, 26 - len(flag)) + flag
        picture.text((MARGIN, baseline), name, 13, style.ORANGE if flag else style.INK)
        for at, series in enumerate(row.series.values()):
            area = Area(MARGIN + NAMES + at * column, picture.height, column - VALUE, ROW - 6, check.passes)
            if series.values:
                curve(picture, series, area)
            text = series.text(series.at(check.passes)) if series.values else ABSENT[series.measure]
            left = area.left + (area.width + 5 if series.values else 0)
            picture.text((left, baseline), text, 12, style.INK if series.values else style.GREY)
        picture.height += ROW
    if len(rows) > len(chosen):
        _write(
            picture, Line(f"and {counted(len(rows) - len(chosen), 'more row')}, in the html page", 12, style.GREY), 99
        )


def _clipped(name: str, width: int) -> str:
    """The end of a long name, which tells more than its start."""
    return name if len(name) <= width else "…" + name[1 - width :]
