"""Write out the home screen: the lessons and examples, what the chosen one is about, and the routes."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rich.text import Text
from textual.geometry import Size

from gradwalk.course import catalog, suggestions
from gradwalk.course.catalog import Part, Script, StudyRoute
from gradwalk.course.progress import Progress
from gradwalk.tui.course.text_buffer import Sheet, message, prose
from gradwalk.tui.widgets.bars import two_sided
from gradwalk.tui.widgets.pane import PaneContent
from gradwalk.tui.widgets.text import clipped, line

MARKS = {"new": ("○", "faint"), "started": ("◐", "key"), "done": ("✓", "lit"), "skipped": ("»", "faint")}
VERBS = {"new": "start", "started": "resume", "done": "revisit", "skipped": "open"}
COURSE, OWN, EXAMPLES = "Lessons", "Other lessons", "Examples"


class Entry(NamedTuple):
    script: Script
    section: str
    title: str
    part: Part | None = None  # Of a lesson of the course.

    @property
    def heading(self) -> str:
        return self.part.title if self.part else self.section


def entries(progress: Progress) -> list[Entry]:
    """What the home screen lists, with the lessons that were once opened by their path and are still there."""
    paths = (Path(key) for key in sorted({*progress.lessons, progress.latest}))
    own = [Script(path) for path in paths if path.is_absolute() and os.path.isfile(path)]
    course = [Entry(lesson, COURSE, lesson.title, part) for part in catalog.PARTS for lesson in part.lessons]
    others = {OWN: own, EXAMPLES: catalog.EXAMPLES}
    return course + [Entry(script, section, script.title) for section, each in others.items() for script in each]


def verb(entry: Entry, progress: Progress) -> str:
    return "open" if entry.section == EXAMPLES else VERBS[progress.of(entry.script.key).state]


def top_bar(progress: Progress, room: Size) -> PaneContent:
    done, total = sum(progress.of(lesson.key).done for lesson in catalog.LESSONS), len(catalog.LESSONS)
    right = line((f"{done} of {total} done  ", "current"), ("━" * done, "lit"), ("─" * (total - done), "faint"))
    left = line(("gradwalk  ", "key"), "See how gradients flow")
    return two_sided(left, right, room)


def write_list(entries: Sequence[Entry], chosen: int, route: StudyRoute, progress: Progress, sheet: Sheet) -> None:
    """Write the entries under their headings. Each row has its entry's number for an anchor."""
    suggested = suggestions.suggested(route.lessons, progress)
    for number, entry in enumerate(entries):
        if not number or entry.heading != entries[number - 1].heading:
            sheet.gap()
            count = suggestions.done_count(entry.part.lessons, progress) if entry.part else ""
            sheet.rows.append(_spread(line((entry.heading, "strong")), line((f" {count} ", "faint")), sheet.width))
        sheet.anchors[str(number)] = len(sheet.rows)
        state = "" if entry.section == EXAMPLES else progress.of(entry.script.key).state
        mark, style = MARKS.get(state, ("·", "faint"))
        place = f"{number + 1:>2}  " if entry.part else ""
        is_off_route = entry.part and entry.script not in route.lessons
        title = message(place + entry.title, "current" if number == chosen else "faint" if is_off_route else "plain")
        row = line(("▶ " if number == chosen else "  ", "current"), (f"{mark} ", style), title)
        word = line((f" {state} ", style) if state not in ("", "new") and row.cell_len + 9 <= sheet.width else "")
        sheet.rows.append(_spread(row, line((" next ", "key")) if entry.script == suggested else word, sheet.width))


def _spread(left: Text, right: Text, width: int) -> Text:
    return line(clipped(left, width - right.cell_len, pad=True), right)


def write_routes(followed: StudyRoute, progress: Progress, is_brief: bool, sheet: Sheet) -> None:
    """Write whom each route suits, its lessons, and the next of them. Its anchor is its `whom`."""
    for route in catalog.ROUTES:
        sheet.anchors[route.whom] = len(sheet.rows)
        sheet.write(
            (route.whom, "current" if route == followed else "plain"), ("● " if route == followed else "  ", "current")
        )
        if not is_brief:
            sheet.write((route.advice, "faint"), "  ")
        lesson = suggestions.suggested(route.lessons, progress)
        ahead = f"next: {suggestions.number(lesson)}" if lesson else "finished"
        sheet.write(line((suggestions.numbers(route.lessons), "key"), (f" · {ahead}", "faint")), "  ")


def needs(entry: Entry) -> str:
    """What to know before a lesson of the course."""
    lessons = catalog.prerequisites(entry.script)
    if not lessons:
        return "You need only Python and school calculus."
    return f"It builds on {'lessons' if lessons[1:] else 'lesson'} {suggestions.numbers(lessons)}."


def write_about(entry: Entry, progress: Progress, is_brief: bool, sheet: Sheet) -> None:
    """Write what an entry is about. In brief, that leaves out what its row in the list says."""
    if not is_brief:
        sheet.write(message(entry.title, "current"))
        sheet.gap()
    sheet.write(prose(entry.script.summary))
    sheet.gap()
    sheet.write(line("Press ", (" enter ", "badge"), f" to {verb(entry, progress)} it."))
    sheet.gap()
    if entry.section == EXAMPLES:
        sheet.write(("An example is a script whose backward pass you step through, with no story.", "faint"))
    elif entry.part and not progress.latest:
        welcome = "" if is_brief else "Each lesson is a short story with live graphs, then an exercise. "
        sheet.write((welcome + needs(entry), "faint"))
    else:
        record = progress.of(entry.script.key)
        if not is_brief:
            sheet.write((f"State: {record.state}", "faint"))
        for name, path in ("Lesson", entry.script.key if entry.section == OWN else ""), ("Your file", record.file):
            if path:
                sheet.write((f"{name}: {path}", "faint"))
