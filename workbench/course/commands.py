"""`gradwalk lesson NAME`: its options, and what each of them does."""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from gradwalk import shell
from gradwalk.cell_names import is_notebook
from gradwalk.course import catalog, progress, running, students, workfile
from gradwalk.course.catalog import Script
from gradwalk.course.markup import plain
from gradwalk.course.progress import Record
from gradwalk.course.story import Story
from gradwalk.engine.errors import GradwalkError
from gradwalk.notebook import can_run_app
from gradwalk.writing import check_folder_of, write_files

ACTIONS = {
    "text": "print the story, and ask its questions, without the app",
    "start": "write your exercise file, unless it is there already",
    "check": "check your file: exit with 0 if every task passes, and 1 if not",
    "hint": "show the next hint for the first task that fails",
    "solution": "show the solutions, and why they work",
    "skip": "mark the lesson as skipped",
    "reset": "forget your progress in it, and set your file aside under a new name",
    "verify": "for authors: check that each task fails as given, and passes with its solution",
}


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="gradwalk lesson", description="Open a lesson in the app.")
    parser.add_argument("name", metavar="NAME", help="a lesson's name or number, or the path of a lesson file")
    actions = parser.add_mutually_exclusive_group()
    for name, help in ACTIONS.items():
        actions.add_argument(f"--{name}", dest="action", action="store_const", const=name, help=help)
    actions.add_argument("--export", type=Path, metavar="FOLDER", help="write each of its figures into FOLDER")
    actions.add_argument("--page", type=Path, metavar="FILE", help="write its story as one offline web page")
    actions.add_argument("--notebook", type=Path, metavar="FILE", help="write all of it as a Jupyter notebook")
    actions.add_argument("--handout", type=Path, metavar="FILE", help="write a .py or .ipynb without its solutions")
    parser.add_argument("--student", default="", metavar="NAME", help="whose numbers to use, if the lesson varies them")
    parser.add_argument("--format", help="for --export: png (the default), svg, pdf, dot, tex, gif, html or json")
    parser.add_argument("--file", type=Path, help=f"your file, in place of {workfile.FOLDER}/NAME.py")
    return parser


def run(options: argparse.Namespace) -> int:
    lesson = catalog.find(options.name)
    file = options.file.absolute() if options.file else None
    if file and (file.is_dir() or file.resolve() == lesson.path):
        raise GradwalkError(f"--file takes the student's own file, and {options.file} is not one.")
    hands_out = options.export or options.page or options.notebook or options.handout
    own = [] if hands_out or options.action in ("reset", "verify") else [file or workfile.default(lesson)]
    lesson = _for_student(lesson, students.tidy(options.student), [lesson.path, *own])
    if options.export:
        return _export(lesson, options.export, options.format or "png")
    if options.format:
        raise GradwalkError("--format goes with --export FOLDER.")
    if file and (options.page or options.notebook or options.handout):
        raise GradwalkError("--file names an exercise file, and a page or a notebook has none, nor has a handout.")
    if options.handout:
        return _handout(lesson, options.handout)
    if options.page:
        return _page(lesson, options.page)
    if options.notebook:
        return _notebook(lesson, options.notebook)
    if options.action or not can_run_app():
        return _COMMANDS[options.action or "text"](lesson, file)
    from gradwalk.tui import show_lesson

    story = running.read(lesson)
    if story.student and story.tasks:  # The file keeps the name for the next visit.
        workfile.create(file or workfile.default(lesson), story)
    show_lesson(lesson, story, file)
    return 0


def _for_student(lesson: Script, given: str, files: list[Path]) -> Script:
    """The lesson with the numbers of the student who is given or whom the files name. Two names are refused."""
    for file in files:
        if (named := students.named_in(file)) and given not in ("", named):
            raise GradwalkError(f"{_near(file)} has the numbers for {named}, and so cannot be used for {given}.")
        given = given or named
    return dataclasses.replace(lesson, student=given)


def _text(lesson: Script, file: Path | None) -> int:
    if not lesson.is_shipped:
        running.read(lesson)  # Anything other than a working lesson is refused here.
    environment = {**os.environ, **running.source(lesson).environment, "PYTHONIOENCODING": "utf-8"}
    return subprocess.run([sys.executable, lesson.path], env=environment).returncode


def _start(lesson: Script, file: Path | None) -> int:
    file = file or workfile.default(lesson)
    is_new = workfile.create(file, _with_tasks(lesson, running.read(lesson)))
    with _record(lesson) as record:
        record.file = os.fspath(file)
    print(f"Wrote {_near(file)}." if is_new else f"{_near(file)} is there already, and was left as it is.")
    print(f"Edit it, then run: {_command(lesson, file)} --check")
    return 0


def _check(lesson: Script, file: Path | None) -> int:
    from gradwalk.course import printing

    story, marking = running.check(lesson, _existing(lesson, file))
    printing.write(printing.marking(_with_tasks(lesson, story), marking))
    if file is None or os.fspath(file) == _saved(lesson).file:  # A grader's own progress is left alone.
        with _record(lesson) as record:
            record.note(marking)
    return 0 if marking.is_solved else 1


def _hint(lesson: Script, file: Path | None) -> int:
    from gradwalk.course import printing

    story, marking = running.check(lesson, _existing(lesson, file))
    if marking.problem:
        raise GradwalkError(f"your file does not run, so mend that before you take a hint.\n{marking.problem}")
    task = next((x for x in _with_tasks(lesson, story).tasks if x.name not in marking.passed), None)
    if task is None:
        print("Every task passes, so you need no hint.")
        return 0
    with _record(lesson) as record:
        count = record.hints[task.name] = min(record.hints.get(task.name, 0) + 1, len(task.hints))
    printing.write(plain(task.title))
    for number, hint in enumerate(task.hints[:count], 1):
        printing.write(printing.wrapped(hint, f"Hint {number} of {len(task.hints)}: ", "  "))
    if count == len(task.hints):
        way_out = f" For the solution: {_command(lesson)} --solution" if task.solution else ""
        print(f"There are no more hints.{way_out}")
    return 0


def _solution(lesson: Script, file: Path | None) -> int:
    from gradwalk.course import printing

    tasks = _with_tasks(lesson, running.read(lesson)).tasks
    for task in tasks:
        printing.write(printing.solution(task))
    with _record(lesson) as record:
        record.solutions = [task.name for task in tasks]
    return 0


def _skip(lesson: Script, file: Path | None) -> int:
    with progress.editing() as saved:
        saved.of(lesson.key).skipped = True
    print(f"Skipped {lesson.name}. You can still open it at any time.")
    return 0


def _reset(lesson: Script, file: Path | None) -> int:
    with progress.editing() as saved:
        forgotten = saved.lessons.pop(lesson.key, Record())
    # Only once the progress is saved: an error after the move would leave the student not knowing the new name.
    kept = workfile.set_aside(file or workfile.locate(lesson, forgotten.file))
    print(f"Reset {lesson.name}." + (f" Your work is kept as {_near(kept)}." if kept else ""))
    return 0


def _verify(lesson: Script, file: Path | None) -> int:
    faults = list(running.faults(lesson))
    print("\n".join(faults) or "Each task fails as it is handed out, and passes with its solution.")
    return 1 if faults else 0


def _export(lesson: Script, folder: Path, format: str) -> int:
    from gradwalk.export import check_destination, export

    check_destination(f"{lesson.name}.{format}")
    figures = running.read(lesson).figures
    if not figures:
        raise GradwalkError(f"{lesson.name} has no figures. lesson.show(f, …) makes one.")
    folder.mkdir(parents=True, exist_ok=True)
    for figure in figures:
        title = plain(figure.caption) or None
        (path,) = export(figure.walk, folder / f"{lesson.name}-{figure.number}.{format}", title=title)
        print(f"Wrote {path}", file=sys.stderr)
    return 0


def _page(lesson: Script, path: Path) -> int:
    from gradwalk.course.web_page import lesson_page

    _check_destination(lesson, path, ".html")
    write_files({path: lesson_page(lesson, running.read(lesson))})
    print(f"Wrote {path}. It needs no other file and no network, and holds no solutions.")
    return 0


def _notebook(lesson: Script, path: Path) -> int:
    from gradwalk.course.notebook_writer import write_notebook

    _check_destination(lesson, path, ".ipynb")
    owner = students.comment(lesson.student or students.in_environment())
    write_notebook(lesson, path, lesson.path.read_bytes() + (f"\n{owner}".encode() if owner else b""))
    print(f"Wrote {path}. Open it in JupyterLab, Colab or VS Code.")
    return 0


def _handout(lesson: Script, path: Path) -> int:
    from gradwalk.course import handout
    from gradwalk.course.notebook_writer import write_notebook

    _check_destination(lesson, path, ".ipynb" if is_notebook(path.name) else ".py")
    story = running.read(lesson)
    copy = handout.students_copy(lesson, story)
    if is_notebook(path.name):
        write_notebook(lesson, path, copy.encode())
    elif path.resolve() == lesson.path or (path.exists() and handout.MARK.encode() not in path.read_bytes()):
        raise GradwalkError(f"{path} is no earlier handout, and was left as it is. Give another name, or move it.")
    else:
        write_files({path: copy.encode()})
    print(f"Wrote {path}, without the solutions. It keeps the hints and the checks, which students can read.")
    for leftover in handout.leftovers(lesson, story, copy):
        print(leftover)
    return 0


def _check_destination(lesson: Script, path: Path, ending: str) -> None:
    if path.is_dir():
        raise GradwalkError(f"{path} is a folder. Give a file, such as {path / (lesson.name + ending)}.")
    if path.suffix.lower() != ending:
        raise GradwalkError(f"end the file's name with {ending}, as in {path.with_suffix(ending)}.")
    check_folder_of(path)


_COMMANDS = {
    command.__name__.lstrip("_"): command
    for command in (_text, _start, _check, _hint, _solution, _skip, _reset, _verify)
}


def _with_tasks(lesson: Script, story: Story) -> Story:
    if not story.tasks:
        raise GradwalkError(f"{lesson.name} has no exercise.")
    return story


def _existing(lesson: Script, file: Path | None) -> Path:
    """The file to check. One that is only remembered is never taken unasked, as it could be the grader's own."""
    file = file or workfile.default(lesson)
    if file.is_file():
        return file
    earlier = Path(_saved(lesson).file)
    way_out = f"Your last one is {earlier}: name it with --file." if earlier.is_file() else "--start writes it."
    raise GradwalkError(f"there is no file at {_near(file)}. {way_out}")


def _saved(lesson: Script) -> Record:
    with contextlib.suppress(GradwalkError):
        return progress.load().of(lesson.key)
    return Record()


@contextlib.contextmanager
def _record(lesson: Script) -> Iterator[Record]:
    """Save the progress. A failure only warns, as it must not stand between a student and a result."""
    record = _saved(lesson)
    yield record
    try:
        with progress.editing() as saved:
            saved.lessons[lesson.key], saved.latest = record, lesson.key
    except GradwalkError as error:
        print(f"gradwalk: {error}", file=sys.stderr)


def _near(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _command(lesson: Script, file: Path | None = None) -> str:
    words = ["--file", os.fspath(_near(file))] if file and file != workfile.default(lesson) else []
    return shell.join(["gradwalk", "lesson", lesson.address, *words])
