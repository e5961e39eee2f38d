"""Write out the exercise: the student's file, how each task stands, and all about one of them."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import Literal

from gradwalk.course.cell_work import is_untouched
from gradwalk.course.progress import Record
from gradwalk.course.story import Figure, Marking, Outcome, Task
from gradwalk.tui.course.text_buffer import Sheet, message, prose
from gradwalk.tui.widgets.text import line

State = Literal["passes", "not yet", "to do", "not checked"]
LOOKS = {"passes": ("✓", "lit"), "not yet": ("✗", "cut"), "to do": ("○", "key"), "not checked": ("·", "faint")}
TASK, RESULT, HINT, SOLUTION = "task", "result", "hint", "solution"  # Anchors.


@dataclasses.dataclass
class Work:
    """The student's file, as the latest check found it."""

    path: Path
    tasks: tuple[Task, ...]
    current: int = 0  # The task on show.
    marking: Marking | None = None
    text: str = ""  # What the file held.
    trouble: str = ""  # Why there was no check.

    @property
    def task(self) -> Task:
        return self.tasks[self.current]

    @property
    def is_solved(self) -> bool:
        return not self.unfinished

    @property
    def unfinished(self) -> list[int]:
        return [number for number, task in enumerate(self.tasks) if self.state(task) != "passes"]

    def outcome(self, task: Task) -> Outcome | None:
        return next((x for x in self.marking.outcomes if x.task == task.name), None) if self.marking else None

    def state(self, task: Task) -> State:
        outcome = self.outcome(task)
        if outcome is None:
            return "not checked"
        if outcome.problem is None:
            return "passes"
        return "to do" if is_untouched(task, self.tasks, self.text) else "not yet"


def write_exercise(work: Work, record: Record, sheet: Sheet) -> None:
    sheet.write(line("Your file is ", (str(work.path), "code")))
    sheet.write(line("Press ", ("e", "key"), " to edit it here, or use any editor. Each save is checked."))
    for number, task in enumerate(work.tasks):
        is_current, state = number == work.current, work.state(task)
        if number in (0, work.current, work.current + 1):
            sheet.gap(TASK if is_current else "")
        mark, style = LOOKS[state]
        title = prose(f"Task {number + 1}: {task.title}", "current" if is_current else "plain")
        sheet.write(line(title, (f"  {state}", style)), (f"{mark} ", style))
        if is_current:
            sheet.blocks(task.text)
            write_feedback(work, record, sheet)


def write_feedback(work: Work, record: Record, sheet: Sheet, with_figures: bool = True) -> None:
    """What the check found about the task on show, and the help that the student has asked for."""
    task, marking = work.task, work.marking
    outcome = work.outcome(task)
    sheet.gap(RESULT)
    if work.trouble:
        _problem(sheet, "Not checked.", work.trouble, "cut")
    elif marking and marking.problem:
        _problem(sheet, "✗ Your file does not run.", marking.problem, "cut")
    elif outcome and outcome.problem:
        lead, style = ("Where you start:", "faint") if work.state(task) == "to do" else ("✗ Not yet.", "cut")
        _problem(sheet, lead, outcome.problem, style, outcome.is_advice)
    elif outcome:
        news = "Every task passes. This lesson is done." if work.is_solved else "This task passes."
        sheet.quote((f"✓ {news}", "lit"), "lit")
        if task.solution and task.name not in record.solutions:
            sheet.quote(line("Press ", ("a", "key"), " to compare with the lesson's answer, and read why."), "lit")
    sheet.blocks(x for x in (outcome.blocks if outcome else ()) if with_figures or not isinstance(x, Figure))
    if marking and marking.printed:
        sheet.gap()
        sheet.write(("Your code printed:", "faint"))
        for row in marking.printed.expandtabs(4).split("\n"):
            sheet.write(row, "  ")
    for number, hint in enumerate(task.hints[: record.hints.get(task.name, 0)], 1):
        sheet.gap(HINT)
        sheet.write(line((f"Hint {number} of {len(task.hints)}: ", "key"), prose(hint)))
    if task.name in record.solutions:
        sheet.gap(SOLUTION)
        sheet.write(("The answer:", "key"))
        sheet.blocks(task.answer)


def _problem(sheet: Sheet, lead: str, problem: str, style: str, is_advice: bool = False) -> None:
    """Write out what is wrong. An indented row is a line of code."""
    styled = prose if is_advice else message
    first, *rest = problem.expandtabs(4).split("\n")
    sheet.quote(line((f"{lead} ", style), styled(first)), style)
    for row in rest:
        sheet.quote((row, "code") if row.startswith(" ") else styled(row), style)
