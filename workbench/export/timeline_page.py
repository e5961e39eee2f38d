"""One web page of a training run. web/timeline.js sorts its table and picks a pass."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from gradwalk.export.document import document
from gradwalk.export.shapes import Picture
from gradwalk.export.timeline_figure import Area, curve, loss_chart
from gradwalk.model.check import Check
from gradwalk.present import run_report, timeline
from gradwalk.present.names import printable
from gradwalk.present.remarks import message
from gradwalk.present.timeline import ABSENT, MEASURES, Series

CHART = Area(72, 24, 840, 130, 0)
MOST_ROWS = 300


def timeline_page(check: Check, title: str | None, walks: Mapping[int, bytes], command: str) -> bytes:
    """`walks` holds the page of each pass that can be opened. `command` opens any other, with --call N."""
    assert check.history
    remarks = [(x, str(at)) for at, x in enumerate(check.findings, 1)] + [(x, "Note") for x in check.notes]
    tables = {"modules": timeline.rows(check, True), "variables": timeline.rows(check, False)}
    data = {
        "passes": check.passes,
        "chart": CHART._asdict(),
        "command": printable(command),
        "measures": MEASURES,
        "byModule": timeline.has_many_variables(check.history),
        "losses": [_loss(check, series) for series in timeline.losses(check.history)],
        "tables": {name: [_row(check, row) for row in rows[:MOST_ROWS]] for name, rows in tables.items()},
        "remarks": [
            {
                "label": label,
                "lead": run_report.lead(check, x),
                "text": printable(message(check, x)),
                "pass": x.pass_number,
            }
            for x, label in remarks
        ],
        "walks": {number: page.decode() for number, page in walks.items()},
    }
    return document("timeline", title or run_report.title(check), data)


def _numbers(series: Series) -> dict[str, Any]:
    """Each value as text, and as a number to sort by. JSON has no NaN, so that sorts as a huge number."""
    keys = [float(f"{value:.4g}") if math.isfinite(value) else 1e308 for value in series.values]
    return {"passes": series.passes, "texts": list(map(series.text, series.values)), "keys": keys}


def _loss(check: Check, series: Series) -> dict[str, Any]:
    picture = Picture(CHART.left + CHART.width + 40, CHART.top + CHART.height + 22)
    loss_chart(picture, check, series, CHART._replace(last=check.passes))
    return {"name": printable(series.name), "svg": picture.svg(), **_numbers(series)}


def _row(check: Check, row: timeline.TimelineRow) -> dict[str, Any]:
    cells = {}
    for measure, series in row.series.items():
        picture = Picture(150, 24)
        curve(picture, series, Area(0, 0, 150, 24, check.passes))
        cells[measure] = {"svg": picture.svg() if series.values else "", "absent": ABSENT[measure], **_numbers(series)}
    return {"name": printable(row.name), "findings": row.findings, "cells": cells}
