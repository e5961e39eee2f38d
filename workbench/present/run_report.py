"""The Check of a training run as plain text."""

from __future__ import annotations

import dataclasses
import os
import shutil
import sys
import textwrap
from collections.abc import Iterator

from gradwalk.model import Finding, Walk
from gradwalk.model.check import Check, Remark
from gradwalk.present import timeline
from gradwalk.present.names import listing
from gradwalk.present.remarks import Filler, counted, message
from gradwalk.present.run_sentences import HEADLINES

WIDTH, SPARKLINE = 100, 40


def title(check: Check) -> str:
    """The script's name, and then the headline."""
    return f"{os.path.basename(check.file)}: {headline(check)}"


def headline(check: Check) -> str:
    passes = counted(check.passes, "pass", "passes")
    if check.findings:
        more = f", and {counted(len(check.findings) - 1, 'more finding')}" if len(check.findings) > 1 else ""
        return f"{Filler.of(check)(check.findings[0].causes[0], HEADLINES)}{more} ({passes})"
    if check.history and check.history.ending == "raised":
        verb = "exited" if check.history.has_exited else "raised"
        return f"the script {verb} after {passes}, and its gradients do not show why"
    if not check.passes:
        return "no backward pass has been seen"
    ignored = f" ({check.ignored} ignored)" if check.ignored else ""
    return f"no findings in {passes}, for {listing(check.checked, 4) or 'a loss with no variable'}{ignored}"


def lead(check: Check, remark: Remark) -> str:
    """A remark's kind, its line and the pass at which it starts."""
    line = Filler.of(check).as_line((remark.file, remark.line)) if remark.file and remark.line else ""
    return ", ".join(filter(None, [remark.kind, line, f"from pass {remark.pass_number}" if line else ""]))


def with_run_findings(walk: Walk, check: Check, number: int) -> Walk:
    """The walk of pass `number`, with the findings of its run that have started by then and that it lacks."""
    own = {(finding.kind, finding.file, finding.line) for finding in walk.diagnosis}

    def told(remark: Remark) -> Finding:
        node = next((x.id for x in walk.full.variables if x.name in remark.names), walk.full.output)
        title = f"Over the run, {Filler.of(check)(remark.causes[0], HEADLINES)}"
        text = f"{title}, from pass {remark.pass_number:,}. {message(check, remark)}"
        return Finding("run", node, remark.file, remark.line, title, text)

    lacking = (x for x in check.findings if x.pass_number <= number and (x.kind, x.file, x.line) not in own)
    return dataclasses.replace(walk, diagnosis=(*walk.diagnosis, *map(told, lacking)))


def lines(check: Check, command: str) -> Iterator[str]:
    assert check.history
    yield from _wrapped(title(check))
    losses = [series for series in timeline.losses(check.history) if len(series.values) > 1]
    if losses:
        yield ""
    for series in losses:
        name, width = series.name.ljust(max(len(x.name) for x in losses)), min(SPARKLINE, check.passes)
        yield f"  {name}  {timeline.sparkline(series, check.passes, width)}  {timeline.course(series)}"
    for finding in check.findings:
        yield from ("", f"{lead(check, finding)}:", *_wrapped(message(check, finding), "  "))
    for note in check.notes:
        yield from ("", *_wrapped(f"Note ({note.kind}): {message(check, note)}"))
    if command:
        yield from ("", f"To see the run: {command}" if check.passes > 1 else f"To step through it: {command}")


def text_width() -> int:
    """The width of a report: WIDTH, or that of a narrower terminal."""
    return min(shutil.get_terminal_size().columns, WIDTH) if sys.stdout.isatty() else WIDTH


def _wrapped(text: str, indent: str = "") -> list[str]:
    options = {"initial_indent": indent, "subsequent_indent": indent}
    return textwrap.wrap(text, text_width(), break_long_words=False, break_on_hyphens=False, **options)  # type: ignore[arg-type]
