"""Write the timeline of a training run, in the format that a file's ending names."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from gradwalk.engine.errors import GradwalkError
from gradwalk.export.files import check_destination, walk_page
from gradwalk.export.timeline_figure import figure
from gradwalk.export.timeline_page import timeline_page
from gradwalk.model import Walk
from gradwalk.model.run import TrainingRun
from gradwalk.present.run_report import with_run_findings
from gradwalk.writing import write_files

FORMATS = ("svg", "png", "html")
MOST_WALKS = 3  # In one page. Each takes a run of the script up to its pass.


class Rerunnable(Protocol):
    """The script that a run came from."""

    def walk_of_pass(self, number: int) -> Walk: ...

    def command(self, *options: str) -> str: ...


def check_run_destination(path: str | os.PathLike[str]) -> None:
    """Raise GradwalkError if `export_run` could not write to `path`."""
    check_destination(path, FORMATS)


def export_run(
    run: TrainingRun, path: str | os.PathLike[str], source: Rerunnable | None = None, title: str | None = None
) -> list[Path]:
    """Write the timeline, and return the file written."""
    check_run_destination(path)
    path = Path(path)
    if path.suffix.lower() == ".html":
        return write_files({path: run_page(run, source, title)})
    picture = figure(run.check, title)
    return write_files({path: picture.png() if path.suffix.lower() == ".png" else picture.svg().encode()})


def run_page(run: TrainingRun, source: Rerunnable | None = None, title: str | None = None) -> bytes:
    """The page of a run. It holds the walks of the first pass, and of those at which findings start."""
    check = run.check
    blow_up = [run.history.blow_up.number] if run.history.blow_up else []
    wanted = [*(finding.pass_number for finding in check.findings[:1]), *blow_up, 1] if source else list(run.walks)
    get: Callable[[int], Walk] = source.walk_of_pass if source else run.walks.__getitem__
    pages = {}
    for number in sorted(set(wanted))[-MOST_WALKS:]:
        with contextlib.suppress(GradwalkError):  # It crashed, or is too large. The page then gives the command.
            pages[number] = walk_page(with_run_findings(get(number), check, number))
    return timeline_page(check, title, pages, source.command("--call", "N") if source else "")
