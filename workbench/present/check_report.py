"""A Check as plain text, or as JSON."""

from __future__ import annotations

import dataclasses
import itertools
import json
import os
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from gradwalk.cell_names import cell_of, in_cell, json_place
from gradwalk.model import Cause
from gradwalk.model.check import Check, HandLine, Remark
from gradwalk.model.values import index_text, number
from gradwalk.present import run_report
from gradwalk.present.check_sentences import LOSSES, MEANINGS
from gradwalk.present.hand_values import HAND_MARKS
from gradwalk.present.names import lines_listed, listing, printable
from gradwalk.present.remarks import Filler, message

VERSION = 1
WIDEST_CODE, MOST_LINES = 58, 40
OWN_PARAGRAPH = (
    "sum_of_shares",
    "rules",
    "no_time",
    "repair",
    "repair_part",
    "moved_above",
    "moved_into",
    "moved_out_of",
    "stretch",
)


def headline(check: Check) -> str:
    if check.history:
        return run_report.headline(check)
    if check.ignored:  # Its one finding. The gradients are not right for that.
        return f"no findings for {listing(check.checked, 8)} ({check.ignored} ignored)."
    right = [name for name in check.checked if name not in check.wrong]
    if not check.wrong:
        return f"{_gradients(right, 'the gradient', 'the gradients')} right."
    rest = f" {_gradients(right, 'That', 'Those')} right." if right else ""
    return f"{_gradients(check.wrong, 'the gradient', 'the gradients')} wrong.{rest}"


def _gradients(names: Sequence[str], one: str, several: str) -> str:
    return f"{one} of {names[0]} is" if len(names) == 1 else f"{several} of {listing(names, 8)} are"


def with_messages(check: Check) -> Check:
    """`check` with the `message` of each finding and note filled in."""
    findings, notes = (tuple(x._replace(message=message(check, x)) for x in xs) for xs in (check.findings, check.notes))
    return dataclasses.replace(check, findings=findings, notes=notes)


def refusal(file: str, causes: Sequence[Cause]) -> str:
    return " ".join([f"{os.path.basename(file)} could not be checked.", *map(Filler(file), causes)])


def as_json(check: Check) -> str:
    def written(remark: Remark) -> dict[str, Any]:
        where = {**json_place(remark.file), "line": remark.line, "pass": remark.pass_number}
        return {"kind": remark.kind, **where, "message": message(check, remark)}

    remarks = {"findings": list(map(written, check.findings)), "notes": list(map(written, check.notes))}
    return json.dumps({"version": VERSION, **remarks, "checked": check.checked}) + "\n"


def as_text(check: Check, command: str = "") -> str:
    """The whole report. `command` opens the same script in the app."""
    lines = run_report.lines(check, command) if check.history else _lines(check, command)
    return "".join(printable(line).rstrip() + "\n" for line in lines)


def _lines(check: Check, command: str) -> Iterator[str]:
    fill = Filler(check.file)
    yield from _wrapped(f"{os.path.basename(check.file)}: {headline(check)}")
    is_late = check.findings and check.passes > 1
    passes = (
        f" It shows in pass {check.passes}."
        if is_late
        else f" {check.passes} passes were compared." * (check.passes > 1 and not check.ignored)
    )
    yield from _wrapped(fill(check.loss, LOSSES) + passes if check.loss else "")
    yield from () if check.ignored else _table(check, fill)
    for finding in check.findings:
        yield ""
        if finding.file and finding.file != check.file and not cell_of(finding.file):
            yield f"In {os.path.basename(finding.file)}:"
        yield from _finding(finding, fill)
    for note in check.notes:
        yield from ("", *_wrapped(f"Note: {message(check, note)}"))
    yield from ("", f"To step through it beside the true pass: {command}")


def _finding(finding: Remark, fill: Filler) -> Iterator[str]:
    prose = [cause for cause in finding.causes if cause.code not in OWN_PARAGRAPH]
    yield from _wrapped(" ".join(map(fill, prose)))
    for cause in (cause for cause in finding.causes if cause.code in OWN_PARAGRAPH):
        yield ""
        if cause.code == "sum_of_shares":
            yield from _shares(**cause.facts)
        elif cause.code == "rules":
            yield "The true rule there, where ∇ is the gradient that arrives:"
            rows = [
                [f"line {in_cell(*line)}", f"from {result}", f"to {source}", rule]
                for line, result, source, rule in cause.facts["steps"]
            ]
            yield from _columns(rows)
        else:
            yield from _wrapped(fill(cause)) if cause.code != "repair" else [fill(cause)]


def _shares(terms: list[tuple[str, float]], yours: float, index: tuple[int, ...]) -> Iterator[str]:
    values = [value for _, value in terms]
    true = [f"{'+ ' if at else ''}{number(value)}" for at, value in enumerate(values)]
    nearest = min(range(len(values)), key=lambda at: abs(values[at] - yours))
    own = [f"{'  ' if at else ''}{number(yours)}" if at == nearest else "" for at in range(len(values))]
    total = [f"= {number(sum(values))}", f"at {index_text(index)}" if index else ""]
    yield from _columns([["", *(f"through {name}" for name, _ in terms)], ["true", *true, *total], ["yours", *own]])


def _table(check: Check, fill: Filler) -> Iterator[str]:
    shown = [line for line in check.lines if line.mark != "follows"]
    wrong = next((at for at, line in enumerate(shown) if line.mark == "wrong"), len(shown))
    start = max(0, min(wrong - MOST_LINES + 5, len(shown) - MOST_LINES))
    rows = [_row(check, line, fill) for line in shown[start : start + MOST_LINES]]
    if rows:
        yield from ("", *_columns([["", "line", "yours", "is the gradient of"], *rows]))
    if len(shown) > MOST_LINES:
        yield f"  and {len(shown) - MOST_LINES} more lines that are right"
    if follows := [line for line in check.lines if line.mark == "follows"]:
        numbers = [_number(check, line) for line in follows]
        noun, verb = ("lines", "follow") if len(set(numbers)) > 1 else ("line", "follows")
        are_in_cells = all(cell_of(line.span.file) for line in follows)
        named = lines_listed([x.span[:2] for x in follows], 10) if are_in_cells else f"{noun} {listing(numbers, 10)}"
        yield from _wrapped(f"  {HAND_MARKS['follows']}  {named} {verb} from that")


def _row(check: Check, line: HandLine, fill: Filler) -> list[str]:
    text = line.text if len(line.text) <= WIDEST_CODE else line.text[: WIDEST_CODE - 1] + "…"
    mark = HAND_MARKS[line.mark] if line.meaning or line.mark == "wrong" else ""
    return [mark, _number(check, line), text, fill(line.meaning, MEANINGS) if line.meaning else ""]


def _number(check: Check, line: HandLine) -> str:
    if cell := cell_of(line.span.file):
        return f"{cell.label}:{line.span.line}"
    return f"{'' if line.span.file == check.file else os.path.basename(line.span.file) + ':'}{line.span.line}"


def _columns(rows: list[list[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in itertools.zip_longest(*rows, fillvalue="")]
    return ("  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=False)) for row in rows)


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(text, run_report.text_width(), break_long_words=False, break_on_hyphens=False)
