"""The student's own file for a lesson. It is written once, and never written over."""

from __future__ import annotations

import ast
import itertools
import textwrap
from collections.abc import Mapping
from pathlib import Path

from gradwalk.course import students
from gradwalk.course.catalog import LESSONS, Script
from gradwalk.course.markup import margins, plain
from gradwalk.course.story import Code, Drawing, Prose, Story, Task, Text
from gradwalk.engine.errors import GradwalkError
from gradwalk.engine.tracking.syntax import lines_of

FOLDER = "gradwalk-exercises"


def default(lesson: Script) -> Path:
    """The usual file, under the current folder. A teacher's lesson named like one of ours gets its own."""
    clashes = not lesson.is_shipped and any(lesson.name == other.name for other in LESSONS)
    return Path(FOLDER, f"{lesson.name}_class.py" if clashes else f"{lesson.name}.py").absolute()


def locate(lesson: Script, remembered: str) -> Path:
    """The file under the current folder or, if there is none, the one that the student last worked in."""
    return Path(remembered) if not default(lesson).exists() and Path(remembered).is_file() else default(lesson)


def text(story: Story, answers: Mapping[str, str] | None = None) -> str:
    """The file as it is handed out or, with `answers` by the name of a task, with those typed in."""
    owner = f"\n{students.comment(story.student)}" if story.student else ""
    parts = [_comment(Text(f"{story.title}: your exercise.")) + f"\n{owner}\nimport numpy as np\nimport gradwalk as gw"]
    for number, task in enumerate(story.tasks, 1):
        brief = map(_comment, [Text(f"Task {number}: {task.title}"), *task.text])
        parts.append("\n#\n".join(brief) + "\n\n" + with_answer(task, (answers or {}).get(task.name, "")))
    return "\n\n\n".join(parts) + "\n"


def solved(story: Story) -> str:
    """The file with every solution typed in."""
    return text(story, {task.name: task.solution for task in story.tasks})


def _comment(block: Prose) -> str:
    match block:
        case Code(text) | Drawing([text, *_]):
            return "\n".join(f"#     {row}".rstrip() for row in text.splitlines())
    assert isinstance(block, Text)
    paragraph = margins(block)[0] + plain(block.text)
    return textwrap.fill(paragraph, 72, initial_indent="# ", subsequent_indent="# ", break_on_hyphens=False)


def with_answer(task: Task, answer: str) -> str:
    """Type `answer` in: each definition takes the place of its namesake, and the rest follow."""
    if not answer:
        return task.start
    given = {_defined(syntax): syntax for syntax in ast.parse(task.start).body if _defined(syntax)}
    lines, answer_lines = task.start.split("\n"), answer.split("\n")
    added: list[str] = []
    for syntax in ast.parse(answer).body:
        new = "\n".join(answer_lines[_rows(syntax)])
        if old := given.pop(_defined(syntax), None):
            rows = _rows(old)
            lines[rows] = ["\n".join([*added, new])] + [""] * (rows.stop - rows.start - 1)
            added = []
        else:
            added.append(new)
    return "\n".join([*lines, *added])


def _defined(syntax: ast.stmt) -> str:
    return ast.unparse(syntax.targets[0]) if isinstance(syntax, ast.Assign) else getattr(syntax, "name", "")


def _rows(syntax: ast.stmt) -> slice:
    return slice(lines_of(syntax).start - 1, syntax.end_lineno)


def create(path: Path, story: Story) -> bool:
    """Hand the exercise out, unless the file is there already. Return whether it was written."""
    if path.exists():
        return False
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text(story))
    except OSError as error:
        raise GradwalkError(f"could not write {path}: {error.strerror}. Choose another place with --file.") from None
    return True


def set_aside(path: Path) -> Path | None:
    """Move the student's work to a name that is free, and return that."""
    if not path.is_file():
        return None
    names = (path.with_stem(f"{path.stem}_old{number}") for number in itertools.count(1))
    return path.rename(next(name for name in names if not name.exists()))
