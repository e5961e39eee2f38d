"""Run a lesson's checks on a student's file, and put what goes wrong into words."""

from __future__ import annotations

import contextlib
import io
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import NoReturn

from gradwalk.course.lesson import Check, Lesson
from gradwalk.course.story import Marking, Outcome
from gradwalk.engine.errors import GradwalkError

MOST_PRINTED = 1500


class _Tail(io.TextIOBase):
    """Keeps the end of what is printed, however much that is."""

    text = ""

    def write(self, text: str) -> int:
        self.text = (self.text + text)[-MOST_PRINTED:]
        return len(text)


def mark(lesson: Lesson, path: Path) -> Marking:
    printed = _Tail()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
        try:
            work = _load(path)
        except (Exception, SystemExit) as error:
            return Marking((), _trouble(error, path), printed.text.rstrip())
        outcomes = tuple(_outcome(lesson, name, check, work, path) for name, (_, check) in lesson._tasks.items())
    return Marking(outcomes, None, printed.text.rstrip())


def _load(path: Path) -> ModuleType:
    def missing(name: str) -> NoReturn:
        if name.startswith("__"):
            raise AttributeError(name)
        raise _Missing(f"{path.name} does not define `{name}`. Keep the names that the exercise came with.")

    work = sys.modules["exercise"] = ModuleType("exercise")
    vars(work).update(__file__=str(path), __getattr__=missing)
    sys.path.append(str(path.parent))
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(work))
    return work


class _Missing(AttributeError, AssertionError):
    """A check asked for a name that the student has removed."""


def _outcome(lesson: Lesson, name: str, check: Check, work: ModuleType, path: Path) -> Outcome:
    blocks = lesson._feedback = []
    try:
        check(work)
    except (Exception, SystemExit) as error:
        return Outcome(name, _trouble(error, path), tuple(blocks))
    return Outcome(name, None, tuple(blocks))


def _trouble(error: BaseException, path: Path) -> str:
    """A check's own words, or the error with the student's line. The lesson's frames would mean nothing to them."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if frame.filename == str(path)]
    if isinstance(error, SyntaxError):
        if "null bytes" in str(error) or "utf-8" in str(error).lower():
            return f"{path.name} is not saved as UTF-8. Choose that encoding in your editor, and save it again."
        return (
            f"{path.name}, line {error.lineno}: {type(error).__name__}: {error.msg}\n    {(error.text or '').strip()}"
        )
    if isinstance(error, AssertionError) and not theirs:
        return str(error) or f"This check failed: {frames[-1].line}"
    if isinstance(error, GradwalkError):
        return str(error)
    said = (
        "it ends the program. Remove the exit" if isinstance(error, SystemExit) else f"{type(error).__name__}: {error}"
    )
    if "ellipsis" in said:
        said = "there is still a `...` to fill in."
    if not theirs:
        return f"The check could not use what your code gave it: {said}"
    return f"{path.name}, line {theirs[-1].lineno}: {said}\n    {theirs[-1].line}"
