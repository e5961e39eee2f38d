"""`gw.Lesson`: what a lesson script speaks through. docs/writing-lessons.md shows it in use."""

from __future__ import annotations

import inspect
import math
import numbers
import sys
import textwrap
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar, TypeAlias

import numpy as np

from gradwalk.build.api import walk
from gradwalk.build.excerpts import LESSON_FILES, with_excerpts
from gradwalk.course import drawings, markup, printing, students
from gradwalk.course.array_answers import MOST_NUMBERS, Rows
from gradwalk.course.paragraphs import one_line, paragraphs
from gradwalk.course.story import LETTERS, Block, Code, Drawing, Figure, Page, Question, Story, Task
from gradwalk.engine.core import scope
from gradwalk.engine.errors import GradwalkError, at_line
from gradwalk.engine.tracking.locations import here
from gradwalk.model import Walk
from gradwalk.model.values import first_index, index_text
from gradwalk.notebook import can_run_app

Check: TypeAlias = Callable[[ModuleType], None]


class WrongAnswer(AssertionError):
    """A value that the student was to work out by hand is not the right one."""

    def __init__(self, message: str, got: Any, right: np.ndarray) -> None:
        super().__init__(message)
        self.got, self.right = got, right


class Lesson:
    """A lesson's story and tasks. Plain `python` prints them, and `gradwalk lesson` collects them for the app.

    The first line of `title` counts, so a script can pass its `__doc__`.
    """

    _collected: ClassVar[list[Lesson] | None] = None  # A list while gradwalk runs the script for its story.
    _accepted: ClassVar[list[Any]] = []  # The answers that `expect` has found right.

    def __init__(self, title: str | None) -> None:
        if not (title or "").strip():
            raise GradwalkError(at_line('a lesson needs a title: gw.Lesson("…"), or a docstring for __doc__.'))
        self._title = str(title).strip().splitlines()[0]
        self._file = here().file
        LESSON_FILES.add(self._file)
        self._student: str | None = None  # Unless the script asks who that is, its numbers are the same for all.
        self._pages: list[tuple[str, list[Block]]] = []
        self._tasks: dict[str, tuple[Task, Check]] = {}
        self._feedback: list[Block] | None = None  # While a check runs, what it says.
        self._figures = 0
        # Under `gradwalk explain` and its relatives, the figures are the backward passes that `--call` counts.
        self._tape, scope.DEFAULT.tape = scope.DEFAULT.tape, None
        self._prints = self._tape is None
        if Lesson._collected is not None:
            Lesson._collected.append(self)
        self._print(printing.heading(self._title, "="))

    def page(self, title: str) -> None:
        """Start a page. In the app, each page stands beside its own figure."""
        self._pages.append((title, []))
        self._print(printing.heading(title, "-"))

    def say(self, text: str) -> None:
        """Prose in Markdown, with `$maths$`. A blank line starts a paragraph, and `- ` a bullet."""
        for paragraph in paragraphs(text):
            self._add(paragraph)

    def code(self, *sources: Callable[..., Any] | str) -> None:
        """The source of each function, with its line numbers, or a piece of code given as text."""
        for source in sources:
            if isinstance(source, str):
                self._add(Code(_tidy(source)))
            else:
                lines, first = inspect.getsourcelines(source)
                self._add(Code(_tidy("".join(lines)), first))

    def show(self, f: Callable[..., Any], *args: Any, caption: str = "") -> Walk:
        """A figure: the backward pass of `f(*args)`, as `gw.walk` records it."""
        if not callable(f):
            raise GradwalkError(at_line("lesson.show takes a function and its arguments, as in lesson.show(loss, w)."))
        with scope.scoped(tape=self._tape):
            shown = walk(f, *args)
        if self._feedback is None:  # The teacher's other files may hold solutions too.
            shown = with_excerpts(shown, shown.sources.keys() - LESSON_FILES)
        self._figures += 1
        self._add(Figure(caption, shown, self._figures if self._feedback is None else None))
        return shown

    def student(self) -> str:
        """The name of the student whose numbers these are, in lower case, or "" if none was given."""
        if self._student is None:
            self._student = students.named_in(Path(self._file)) or students.in_environment()
        return self._student

    def vary(self, f: Callable[..., Any], *args: Any) -> tuple[Any, ...]:
        """The student's own arguments for `f`, in place of `args`: easy to work by hand, and on no kink."""
        if not callable(f):
            raise GradwalkError(at_line("lesson.vary takes a function and its arguments, as in lesson.vary(loss, w)."))
        if not self.student():
            return args
        from gradwalk.worksheet.numbers import varied

        try:
            return varied(f, args, f"{self.student()}: {getattr(f, '__name__', '')}")
        except GradwalkError as error:
            raise GradwalkError(at_line(str(error))) from None

    def draw(self, *frames: str) -> None:
        """Text that is shown just as it is. The app plays several frames as an animation."""
        self._add(Drawing(tuple(frame.strip("\n") for frame in frames or [""])))

    def table(self, header: Sequence[Any], rows: Sequence[Sequence[Any]]) -> None:
        self._add(drawings.table(header, rows))

    def plot(self, title: str, values: Sequence[Any], log: bool = False) -> None:
        self.draw(drawings.chart(markup.plain(title), values, log))

    @staticmethod
    def brief(value: Any, digits: int = 4) -> str:
        """A number, array or tensor as short text, for use in a sentence."""
        return drawings.brief(value, digits)

    def predict(
        self, question: str, answer: Any, because: str, *, choices: Sequence[Any] = (), within: float = 0.05
    ) -> None:
        """Ask before telling. `answer` is one of `choices`, or a number or small array to come `within` of."""
        texts = tuple(map(drawings.brief, choices))
        answer = _choice(drawings.brief(answer), texts) if texts else _numbers(answer)
        self._add(Question(one_line(question), answer, one_line(because), texts, within))

    def task(
        self,
        title: str,
        text: str,
        *,
        start: str,
        hints: Sequence[str] = (),
        solution: str,
        explanation: str = "",
        by_hand: bool = False,
        points: float = 1,
        needs: Sequence[Check] = (),
    ) -> Callable[[Check], Check]:
        """Decorate the check of one part of the exercise. It gets the student's file as a module, and asserts.

        `start` goes into that file, below imports of `np` and `gw`. `solution` holds the definitions that change.
        With `by_hand`, an answer that runs automatic differentiation fails. `points` are for `gradwalk grade`.
        `needs` are the checks of earlier tasks whose code this one uses. It is not blamed for their faults.
        """
        if not (isinstance(points, numbers.Real) and 0 <= float(points) < math.inf):
            raise GradwalkError(at_line(f"a task's points are a number from 0 up, not {points!r:.60}."))
        if any(check not in (known for _, known in self._tasks.values()) for check in needs):
            raise GradwalkError(at_line("`needs` takes the checks of earlier tasks, as in needs=[box_slope]."))

        def register(check: Check) -> Check:
            if check.__name__ in self._tasks:
                raise GradwalkError(at_line(f"two checks are called {check.__name__}. Give each its own name."))
            clues = tuple(map(one_line, [hints] if isinstance(hints, str) else hints))
            given, answer = (paragraphs(text), _tidy(start), clues), (_tidy(solution), paragraphs(explanation))
            earlier = tuple(x.__name__ for x in needs)
            task = Task(check.__name__, title, *given, *answer, by_hand, float(points), earlier)
            self._tasks[task.name] = task, check
            self._print(printing.task(task, len(self._tasks), self._file))
            return check

        return register

    @staticmethod
    def expect(
        what: str,
        got: Any,
        expected: Any,
        *,
        mistakes: Mapping[str, Any] | None = None,
        secret: bool = False,
        within: float = 1e-4,
    ) -> None:
        """In a check: fail unless `got` has the shape and values of `expected`, and say how it differs.

        `mistakes` maps a piece of advice to the wrong value that calls for it. `secret` keeps `expected` unsaid,
        and names the student's first wrong line in its place.
        """
        right = drawings.plain(expected)
        if right.dtype.kind not in "biuf":
            raise GradwalkError(at_line(f"lesson.expect compares numbers. Check {expected!r:.60} with an assert."))
        if got is ... or got is None:
            raise AssertionError(f"{what} is still `...`: fill it in." if got is ... else f"{what} is None.")
        given = drawings.plain(got)
        if given.dtype.kind not in "biuf":
            raise AssertionError(f"{what} should be {'an array' if right.ndim else 'a number'}, not {got!r:.60}.")
        if given.shape == right.shape and _is_close(given, right, within).all():
            Lesson._accepted.append(got)
            return
        if given.shape != right.shape:
            problem = f"{what} has shape {given.shape}, but it should have shape {right.shape}."
        else:
            at = first_index(~_is_close(given, right, within)) if right.size > 6 else ()
            should = "which is not right" if secret else f"but it should be {drawings.brief(right[at], 5)}"
            problem = f"{what} is {drawings.brief(given[at], 5)}{f' at {index_text(at)}' if at else ''}, {should}."
        for advice, value in (mistakes or {}).items():
            wrong = drawings.plain(value)
            if given.shape == wrong.shape and _is_close(given, wrong, within).all():
                problem = f"{problem} {advice}"
                break
        raise WrongAnswer(problem, got, right) if secret else AssertionError(problem)

    def _add(self, block: Block) -> None:
        if self._feedback is not None:
            self._feedback.append(block)
            return
        if not self._pages:
            self._pages.append((self._title, []))
        self._pages[-1][1].append(block)
        if self._prints:
            printing.tell(block, self._file, can_ask=sys.stdin.isatty() and can_run_app())

    def _print(self, text: str) -> None:
        if self._prints:
            printing.write(text)

    def _story(self) -> Story:
        pages = tuple(Page(title, tuple(blocks)) for title, blocks in self._pages)
        return Story(self._title, pages, tuple(task for task, _ in self._tasks.values()), self._student)


def _choice(answer: str, choices: tuple[str, ...]) -> str:
    if answer not in choices or not 2 <= len(choices) <= len(LETTERS):
        raise GradwalkError(at_line(f"give 2 to {len(LETTERS)} choices, with the answer {answer!r} among them."))
    meant = dict(zip(LETTERS, range(len(choices)), strict=False))
    for position, choice in enumerate(choices):  # A student may type a choice's letter or its text.
        if meant.setdefault(choice.casefold(), position) != position:
            raise GradwalkError(at_line(f"the choice {choice!r} is also another choice, or its letter. Reword it."))
    return answer


def _numbers(answer: Any) -> float | Rows:
    value = drawings.plain(answer)
    if value.dtype.kind not in "iuf" or not value.size or not np.isfinite(value).all():
        raise GradwalkError(at_line("the answer must be a single finite number, an array of them, or in choices=[…]."))
    if value.size == 1:
        return float(value.item())
    if value.ndim > 2 or value.size > MOST_NUMBERS:
        limit = f"an answer may have 2 axes and {MOST_NUMBERS} numbers at most"
        raise GradwalkError(at_line(f"{limit}, and this has shape {value.shape}. Ask for a part of it."))
    return tuple(map(tuple, np.atleast_2d(value).astype(float).tolist()))


def _is_close(given: np.ndarray, right: np.ndarray, within: float) -> np.ndarray:
    """Whether arrays agree at their own scale. Next to a large element, a zero may be rounding noise."""
    scale = np.max(np.abs(right), where=np.isfinite(right), initial=0) or 1e-6
    with np.errstate(all="ignore"):
        return np.isclose(given.astype(float), right, rtol=within, atol=within * 0.01 * float(scale), equal_nan=True)


def _tidy(code: str) -> str:
    return textwrap.dedent(code).strip("\n").rstrip()
