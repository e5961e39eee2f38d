"""`NotebookLesson`: the `lesson` that the cells of a lesson's notebook call. Released notebooks import it."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any, TypeVar

from IPython import get_ipython

from gradwalk.cell_names import CellName
from gradwalk.course import cell_work, drawings, packing, running
from gradwalk.course import notebook_outputs as outputs
from gradwalk.course.progress import Record
from gradwalk.course.progress_store import ProgressStore
from gradwalk.course.story import LETTERS, CellAttempt, Question
from gradwalk.course.student_code import as_source
from gradwalk.engine.errors import GradwalkError
from gradwalk.script.source import ScriptSpec

__tracebackhide__ = True  # IPython leaves this module's frames out of a cell's traceback.
GIVE_UP = "?"
Numbered = TypeVar("Numbered")


class NotebookLesson:
    """A lesson in a notebook. Figures, questions and tasks count from 1, and no method waits for the keyboard.

    `packed` is the script called `file`, and `key` is what its progress is saved under.
    """

    def __init__(self, file: str, key: str, packed: str) -> None:
        self._file, self._key, self._packed = file, key, packed
        self._store = ProgressStore(lambda words: outputs.remark("", words, "wrong"))
        with packing.unpacked(file, packed) as lesson:
            self._story = running.read(lesson)
        record = self._record()
        if record.state != "new":
            outputs.remark("Welcome back.", "Your guesses and hints are kept. `lesson.reset()` forgets them.")

    def figure(self, number: int) -> None:
        """Show a figure."""
        outputs.blocks([_numbered(self._story.figures, number, "figure")])

    def guess(self, number: int, guess: Any = "") -> None:
        """Take a guess at a question, and go on with its page. "?" gives up, and "" shows a guess that was saved."""
        question, saved = _numbered(self._story.questions, number, "question"), self._record().guesses
        page = next(page for page in self._story.pages if any(block is question for block in page.blocks))
        at = next(at for at, block in enumerate(page.blocks) if block is question)
        earlier = [block for block in page.blocks[:at] if isinstance(block, Question)]
        if open_ones := [x for x in earlier if not x.fits(saved.get(x.text))]:
            first = number - len(earlier) + earlier.index(open_ones[0])
            outputs.remark(f"Question {first} comes first.", "Guess at that, and then run this cell again.")
            return
        typed = "" if guess is ... else " ".join((drawings.brief(guess) if question.choices else _text(guess)).split())
        taken = _as_saved(question, typed) if typed else saved.get(question.text)
        if taken is None or not question.fits(taken):
            lead = f"“{typed}” is no guess at this question." if typed else f"Question {number} waits for your guess."
            outputs.remark(lead, f"{question.how_to_guess} Then run this cell.", "wrong" if typed else "told")
            return
        if not question.fits(saved.get(question.text)):  # As in the app, only a reset takes a guess back.
            with self._recording() as record:
                record.guesses[question.text] = taken
                is_read = all(x.text in record.guesses for x in self._story.questions)
                record.done = record.done or (is_read and not self._story.tasks)
        outputs.verdict(question, taken)
        outputs.blocks(between := page.up_to_question(at + 1))
        for following in page.blocks[at + 1 + len(between) :][:1]:
            assert isinstance(following, Question)
            outputs.question(following, number + 1)

    def check(self, number: int) -> None:
        """Check a task, with the code in this cell and whatever that needs from the cells that ran before it."""
        task = _numbered(self._story.tasks, number, "task")
        history = _history()
        attempt = CellAttempt(self._work(history), task.name)
        with packing.unpacked(self._file, self._packed) as lesson:
            _, marking = running.check(lesson, attempt, self._story)
        outputs.feedback(marking, task, number, cell_work.is_untouched(task, [task], history[attempt.cells.path]))
        with self._recording() as record:
            passed = {*record.passed} - {task.name} | {*marking.passed}
            record.passed = [x.name for x in self._story.tasks if x.name in passed]
            is_solved = len(record.passed) == len(self._story.tasks)
            record.done = record.done or is_solved
        if is_solved:
            outputs.remark("✓ Every task passes.", "This lesson is done.", "right")

    def hint(self, number: int) -> None:
        """Show one more hint for a task."""
        task = _numbered(self._story.tasks, number, "task")
        with self._recording() as record:
            count = record.hints[task.name] = min(record.hints.get(task.name, 0) + 1, len(task.hints))
        outputs.hints(task, task.hints[:count])
        last = "There are no more hints." + (f" `lesson.solution({number})` shows the answer." if task.solution else "")
        outputs.remark("", "Run this cell again for the next hint." if count < len(task.hints) else last, "")

    def solution(self, number: int) -> None:
        """Show the answer to a task, and why it works. Your own code stays as it is."""
        task = _numbered(self._story.tasks, number, "task")
        with self._recording() as record:
            record.solutions = list(dict.fromkeys([*record.solutions, task.name]))
        outputs.blocks(task.answer)

    def reset(self) -> None:
        """Forget this lesson's saved guesses, hints and passes. The cells stay as they are."""
        with self._store.editing() as saved:  # The app's exercise file is no part of this, and is not forgotten.
            saved.lessons[self._key] = Record(file=saved.of(self._key).file)
        outputs.remark("", "Your progress in this lesson is forgotten.")

    def _work(self, history: dict[str, str]) -> ScriptSpec:
        """The student's code, ready to run in another process."""
        names = _shell().user_ns.items()
        own = [name for name, value in names if isinstance(value, NotebookLesson)]
        modules = [name for name, value in names if isinstance(value, ModuleType)]
        listing = cell_work.gather(history, cell_work.names_of(self._story.tasks), own, modules)
        return as_source(list(history)[-1], listing, sys.path)

    def _record(self) -> Record:
        self._store.refresh()
        return self._store.progress.of(self._key)

    @contextlib.contextmanager
    def _recording(self) -> Iterator[Record]:
        with self._store.editing() as saved:
            saved.latest = self._key
            yield saved.of(self._key)


def _shell() -> Any:
    if (shell := get_ipython()) is None:
        raise GradwalkError("lesson.check reads the cells of a running notebook. Run it in Jupyter, Colab or VS Code.")
    return shell


def _history() -> dict[str, str]:
    """The text of each cell that has run, by its name. The last is the one that is running."""
    typed = _shell().history_manager.input_hist_raw
    return {CellName(None, count).file: text for count, text in enumerate(typed) if count}


def _numbered(things: Sequence[Numbered], number: int, kind: str) -> Numbered:
    if not isinstance(number, int) or not 1 <= number <= len(things):
        have = f"Give a number from 1 to {len(things)}." if things else "This lesson has none."
        raise GradwalkError(f"there is no {kind} {number!r}. {have}")
    return things[number - 1]


def _text(guess: Any) -> str:
    """A guess that was given as an array or a list, or as text of several lines, as it would be typed on one."""
    return (guess if isinstance(guess, str) else str(drawings.plain(guess).tolist())).strip().replace("\n", "; ")


def _as_saved(question: Question, typed: str) -> str:
    """A guess as the progress holds it: a choice by its text, and giving up as nothing."""
    return {GIVE_UP: "", **dict(zip(LETTERS, question.choices, strict=False))}.get(typed.lower(), typed)
