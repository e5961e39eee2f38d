"""Run a lesson's checks on a student's file or cells, and put what goes wrong into words."""

from __future__ import annotations

import contextlib
import functools
import io
import math
import re
import sys
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from gradwalk.by_hand.known_answer import Exercise, first_wrong
from gradwalk.by_hand.statements import SourceStatement
from gradwalk.course.autodiff_watch import AutodiffWatch
from gradwalk.course.lesson import Check, Lesson, WrongAnswer
from gradwalk.course.story import Attempt, CellAttempt, Marking, Outcome
from gradwalk.course.student_code import load, path_of
from gradwalk.course.whereabouts import about_line, place
from gradwalk.engine.core.scope import Scope, use_scope
from gradwalk.engine.errors import GradientWarning, GradwalkError, at_line
from gradwalk.engine.tracing.rewriting import Compiler
from gradwalk.engine.tracking.locations import here
from gradwalk.engine.tracking.tape import Query
from gradwalk.frontends.plain.pacing import Enough
from gradwalk.frontends.plain.tracer import ScriptTracer
from gradwalk.script.executing import without_writing

MOST_PRINTED, MOST_SUSPECTS = 1500, 5
UNFILLED = "there is still a `...` to fill in."
NOT_BY_HAND = "this task is to be done by hand, and this line runs automatic differentiation."
TEST_ELSEWHERE = "Work the derivative out yourself. You may test it against a library, outside your answer."


class _Tail(io.BytesIO):
    """Keeps the end of what is printed, however much that is."""

    kept = b""

    def write(self, data: Any) -> int:
        self.kept = (self.kept + data)[-MOST_PRINTED:]
        return len(data)

    @property
    def text(self) -> str:
        return self.kept.decode(errors="ignore").replace("\r\n", "\n").rstrip()


def mark(lesson: Lesson, attempt: Attempt, first_task: int, report: Callable[[list[Outcome]], None]) -> Marking:
    """Check the tasks from `first_task` on. `report` is given the outcomes so far, before each check."""
    path, printed = path_of(attempt), _Tail()
    names = [attempt.task] if isinstance(attempt, CellAttempt) else list(lesson._tasks)[first_task:]
    stream = io.TextIOWrapper(printed, "utf-8", "backslashreplace", write_through=True)

    def show_warning(message: Any, category: type[Warning], filename: str, *rest: Any) -> None:
        """Show a warning only if it is from the student's lines. NumPy would blame the engine, its caller."""
        if str(path) in (filename, here().file):
            print(message if category is GradientWarning else at_line(f"{category.__name__}: {message}"))

    with contextlib.redirect_stdout(stream), contextlib.redirect_stderr(stream), warnings.catch_warnings():
        warnings.showwarning = show_warning  # type: ignore[assignment]
        watch, by_hand = AutodiffWatch(str(path)), [name for name in names if lesson._tasks[name][0].by_hand]
        try:
            with watch.loading() if by_hand else contextlib.nullcontext():
                work = load(attempt, lesson._story().tasks)
        except (Exception, SystemExit) as error:
            return Marking((), _trouble(error, path), printed.text)
        outcomes: list[Outcome] = []
        for name in names:
            report(outcomes)
            outcomes.append(_outcome(lesson, name, work, attempt, watch))
    return Marking(tuple(outcomes), None, printed.text)


def _outcome(lesson: Lesson, name: str, work: ModuleType, attempt: Attempt, watch: AutodiffWatch) -> Outcome:
    (task, check), path = lesson._tasks[name], path_of(attempt)
    blocks = lesson._feedback = []
    error: BaseException | None = None
    with watch.checking(work) if task.by_hand else contextlib.nullcontext(list[int]()) as automatic:
        try:
            check(work)
        except (Exception, SystemExit) as raised:
            error = raised
    if automatic:
        return Outcome(name, f"{about_line(str(path), automatic[0], NOT_BY_HAND)}\n{TEST_ELSEWHERE}", tuple(blocks))
    lesson._feedback = []  # What is run from here on has nothing new to say.
    for earlier, earlier_check in (lesson._tasks[x] for x in task.needs if error is not None):
        if _progress(earlier_check, work) < math.inf:
            return Outcome(name, f"This task uses your code from “{earlier.title}”. Make that pass first.", (), True)
    if isinstance(error, WrongAnswer):
        tasks = lesson._story().tasks
        start, load_with = "\n".join(x.start for x in tasks), functools.partial(load, attempt, tasks)
        with contextlib.redirect_stdout(None), warnings.catch_warnings(action="ignore"), without_writing():
            statements = _first_wrong(check, work, start, load_with)
        return Outcome(name, f"{error}{_naming(statements)}", tuple(blocks), is_advice=True)
    if error is not None:
        return Outcome(name, _trouble(error, path), tuple(blocks), _is_advice(error, path))
    return Outcome(name, None, tuple(blocks))


def _first_wrong(
    check: Check, work: ModuleType, start: str, load_with: Callable[[Compiler], ModuleType]
) -> list[SourceStatement]:
    """Run a check that failed on the student's file again, traced, to find the statements to blame."""
    tracer = ScriptTracer()
    queries: list[Query] = []
    tracer.log.watcher = lambda query, tape: queries.append(query)
    try:
        with use_scope(Scope(tape=tracer.log)):
            Lesson._accepted = []
            check(load_with(tracer.compile))
    except WrongAnswer as error:
        given, *accepted = map(tracer.shadows.get, [error.got, *Lesson._accepted])
        nodes, tracer.is_on = [x.node for x in accepted if x is not None], False
        exercise = Exercise(start, nodes, load_with, functools.partial(_progress, check))
        if given is not None:
            with use_scope(Scope()), np.errstate(all="ignore"), contextlib.suppress(Exception):  # The mark stands.
                return first_wrong(tracer.log, given.node, error.right, queries, exercise)
    except (Exception, Enough):  # A check may look at the student's code, which is now rewritten.
        pass
    finally:
        tracer.is_on, sys.modules["exercise"] = False, work
    return []


def _progress(check: Check, work: ModuleType) -> float:
    """How many values a check accepts before it fails."""
    Lesson._accepted = []
    with contextlib.suppress(Exception, SystemExit):
        check(work)
        return math.inf
    return len(Lesson._accepted)


def _naming(statements: list[SourceStatement]) -> str:
    if len(statements) == 1:
        return f"\nThe first wrong line is {place(statements[0].file, statements[0].line)}:\n    {statements[0].text}"
    lines = "".join(f"\n    {place(x.file, x.line, is_brief=True)}: {x.text}" for x in statements)
    return f"\nThe first wrong line is one of these:{lines}" if 1 < len(statements) <= MOST_SUSPECTS else ""


def _trouble(error: BaseException, path: Path) -> str:
    """A check's own words, or the error with the student's line. The lesson's frames would mean nothing to them."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if frame.filename == str(path)]
    if isinstance(error, RecursionError) and theirs[1:]:
        theirs.pop()  # The last call may not have reached its first line.
    if isinstance(error, SyntaxError):
        return _syntax_trouble(error, path)
    if isinstance(error, AssertionError) and not theirs:
        return str(error) or f"This check failed: {frames[-1].line}"
    has_gap = bool(theirs) and _has_gap(theirs[-1].line or "")
    if isinstance(error, GradwalkError) and not has_gap:
        return str(error)
    said = UNFILLED if has_gap else _in_words(error)
    if not theirs:
        return f"The check could not use what your code gave it: {said}"
    return about_line(str(path), theirs[-1].lineno, said)


def _is_advice(error: BaseException, path: Path) -> bool:
    """Whether a check failed with words of its own."""
    frames = traceback.extract_tb(error.__traceback__)
    return type(error) is AssertionError and bool(error.args) and str(path) not in (x.filename for x in frames)


def _has_gap(line: str) -> bool:
    """Whether a line uses `...` as a value. In an index, a string or a comment it is meant."""
    return "..." in re.sub(r"""\[.*\]|".*"|'.*'|#.*""", "", line)


def _syntax_trouble(error: SyntaxError, path: Path) -> str:
    name = Path(error.filename or path).name  # It may be a file that the student's imports.
    if "null bytes" in error.msg or "utf-8" in error.msg.lower():
        return f"{name} is not saved as UTF-8. Choose that encoding in your editor, and save it again."
    return f"{name}, line {error.lineno}: {type(error).__name__}: {error.msg}\n    {(error.text or '').strip()}"


def _in_words(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return "this ends the program before the check is done. Remove it."
    if isinstance(error, EOFError) and "reading a line" in str(error):
        return "nobody is there to type during a check. Remove the input()."
    if "ellipsis" in str(error):
        return UNFILLED
    return f"{type(error).__name__}: {error}".removesuffix(": ")
