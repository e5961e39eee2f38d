"""A run's numbers as series over its passes. The app, the figures, the page and the text all draw these."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gradwalk.cell_names import in_cell
from gradwalk.model.check import Check, Remark
from gradwalk.model.history import Point, RunHistory, VariableLog
from gradwalk.model.values import number

MEASURES = {"gradient": "gradient norm", "update": "update ÷ weight", "dead": "dead units"}
ABSENT = {"gradient": "no gradient", "update": "no update", "dead": "no ReLU"}  # For a series with no values.
BLOCKS = "▁▂▃▄▅▆▇█"
WIDE_RANGE = 50  # If a quarter of the values are this many times below the largest, the scale is logarithmic.
MANY_VARIABLES = 12  # A table of more starts with one row for each module.


class Series(NamedTuple):
    """One number over the passes. `measure` is "loss" or a key of MEASURES."""

    name: str
    measure: str
    passes: list[int]
    values: list[float]

    def at(self, pass_number: int) -> float | None:
        """The value at that pass, or at the latest one before it that was kept."""
        index = bisect.bisect_right(self.passes, pass_number)
        return self.values[index - 1] if index else None

    def text(self, value: float | None) -> str:
        return "–" if value is None else f"{value:.0%}" if self.measure == "dead" else number(value, 3)

    @property
    def scale(self) -> Scale:
        finite = [value for value in self.values if math.isfinite(value)]
        if self.measure == "dead" or not finite:
            return Scale(0.0, 1.0, False)
        positive = sorted(value for value in finite if value > 0)
        if positive and min(finite) >= 0 and positive[-1] > WIDE_RANGE * positive[len(positive) // 4]:
            return Scale(min(positive), max(positive), True)
        return Scale(min(finite) if self.measure == "loss" else 0.0, max(finite), False)

    def columns(self, last: int, width: int) -> list[float | None]:
        """One value for each of `width` columns that span passes 1 to `last`: the largest there, or a NaN."""
        gap = max((later - earlier for earlier, later in itertools.pairwise(self.passes)), default=0)
        end = self.passes[-1] + 2 * gap if self.passes else 0
        numbers = (pass_in_column(column, last, width) for column in range(width))
        values = [self.at(number) if number <= end else None for number in numbers]
        for at, value in zip(self.passes, self.values, strict=True):
            before = values[column := column_of(at, last, width)]
            if before is None or math.isnan(value) or value > before:
                values[column] = value
        return values


class Scale(NamedTuple):
    low: float
    high: float
    is_logarithmic: bool

    def height(self, value: float) -> float:
        """Where a finite value lies, from 0 at the bottom to 1 at the top."""
        if self.is_logarithmic:
            return (math.log(max(value, self.low)) - math.log(self.low)) / (math.log(self.high) - math.log(self.low))
        return (value - self.low) / (self.high - self.low) if self.high > self.low else 0.5 * bool(value)


class TimelineRow(NamedTuple):
    """One variable, or the variables of one module."""

    name: str
    series: dict[str, Series]  # By the keys of MEASURES.
    findings: list[int]  # The numbers of those that name it, from 1.


def pass_in_column(column: int, last: int, width: int) -> int:
    return 1 + (column * last // width if last < width else round(column * (last - 1) / max(width - 1, 1)))


def column_of(pass_number: int, last: int, width: int) -> int:
    if last < width:
        return min((2 * pass_number - 1) * width // (2 * last), width - 1)
    return min(round((pass_number - 1) * (width - 1) / max(last - 1, 1)), width - 1)


def losses(history: RunHistory) -> list[Series]:
    """The loss of each site that trains, or of all sites if none does."""
    sites = [site for site in history.sites if site.accumulates] or history.sites
    names = [site.name for site in sites]
    return [
        Series(
            site.name if names.count(site.name) == 1 else f"{site.name}, line {in_cell(*site.line)}",
            "loss",
            [point.number for point in site.points],
            [point.loss for point in site.points],
        )
        for site in sites
        if site.points
    ]


def has_many_variables(history: RunHistory) -> bool:
    return len(history.variables) > MANY_VARIABLES


def rows(check: Check, by_module: bool) -> list[TimelineRow]:
    assert check.history
    history = check.history
    groups: dict[str, list[VariableLog]] = {}
    for log in history.checked:
        groups.setdefault((by_module and log.name.rpartition(".")[0]) or log.name, []).append(log)
    return [_row(check, history, name, logs) for name, logs in groups.items()]


def _row(check: Check, history: RunHistory, name: str, logs: list[VariableLog]) -> TimelineRow:
    site = next(filter(None, map(history.site_of, logs)), None)
    series = {}
    for measure in MEASURES:
        pairs = [(x.number, _reading(x, logs, measure)) for x in (site.points if site else ()) if not x.is_skipped]
        known = [(at, value) for at, value in pairs if value is not None]
        series[measure] = Series(name, measure, [at for at, _ in known], [value for _, value in known])
    names = {log.name for log in logs}
    return TimelineRow(name, series, [at for at, x in enumerate(check.findings, 1) if not names.isdisjoint(x.names)])


def _reading(point: Point, logs: list[VariableLog], measure: str) -> float | None:
    """A module's gradient norm is that of all its variables together. Of the other measures, it has the largest."""
    values = [getattr(point.readings[log.index], measure) for log in logs if log.index in point.readings]
    values = [value for value in values if value is not None]
    if not values or any(map(math.isnan, values)):
        return math.nan if values else None
    return math.hypot(*values) if measure == "gradient" else max(values)


def sorted_rows(table: Iterable[TimelineRow], measure: str | None, pass_number: int) -> list[TimelineRow]:
    """The rows with the largest value at that pass first, and NaN before all. With no `measure`, as they are."""

    def key(row: TimelineRow) -> float:
        value = row.series[measure].at(pass_number) if measure else 0
        return math.inf if value is None else -math.inf if math.isnan(value) else -value

    return sorted(table, key=key)


def mark(value: float | None, scale: Scale) -> str:
    """One value as one character."""
    if value is None or not math.isfinite(value):
        return " " if value is None else "!" if math.isnan(value) else "∞"
    return "·" if value == 0 and scale.low >= 0 else BLOCKS[round(scale.height(value) * (len(BLOCKS) - 1))]


def sparkline(series: Series, last: int, width: int) -> str:
    scale = series.scale
    return "".join(mark(value, scale) for value in series.columns(last, width))


def course(series: Series) -> str:
    """What a loss did, in a few words."""
    finite = [value for value in series.values if math.isfinite(value)]
    text = f"from {number(series.values[0], 3)} to {number(series.values[-1], 3)}"
    has_peak = finite and max(finite) > 2 * max(x for x in (series.values[0], series.values[-1], 0) if math.isfinite(x))
    return f"{text}, as high as {number(max(finite), 3)}" if has_peak else text


def marked_passes(findings: Sequence[Remark]) -> dict[int, list[int]]:
    """For each pass at which a finding starts, the numbers of those findings."""
    marks: dict[int, list[int]] = {}
    for at, finding in enumerate(findings, 1):
        marks.setdefault(finding.pass_number, []).append(at)
    return marks
