"""What the commands that take a SOURCE do: open the app, check, explain, export, and write a worksheet."""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import gc
import os
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gradwalk import notebook, shell
from gradwalk.course import catalog
from gradwalk.engine.errors import GradwalkError
from gradwalk.script.source import Run, ScriptSpec, SourceError
from gradwalk.worksheet import command as worksheet

# What needs NumPy is imported inside the commands, while the script is already starting in its own process.
if TYPE_CHECKING:
    from gradwalk.model import Walk


def run_command(command: str, options: argparse.Namespace) -> int:
    """Run a command, or the app if `command` is "", and return the exit code."""
    if command == "worksheet":
        return worksheet.run(_find(options), options)
    return {"check": _check, "explain": _explain, "export": _export}.get(command, _show)(options)


def _find(options: argparse.Namespace) -> ScriptSpec | Path:
    """The code to run, or the path of a saved walk. Say so if its pass cannot be chosen, as was asked."""
    found = _source(options)
    if options.call or options.until:
        from gradwalk.script.imports import AUTODIFF, libraries

        if isinstance(found, Path):
            say_no_effect(options, "a saved walk, which holds one pass")
        elif found.text is None and not libraries(found.path, found.module) & AUTODIFF:
            say_no_effect(options)
    return found


def say_no_effect(options: argparse.Namespace, source: str = "plain NumPy, where the check chooses the pass") -> None:
    """Tell a user who gave --call or --until that this source has no pass to choose."""
    if options.call or options.until:
        print(f"gradwalk: {'--call' if options.call else '--until'} has no effect on {source}.", file=sys.stderr)


def _source(options: argparse.Namespace) -> ScriptSpec | Path:
    settings = {
        "call": options.until or options.call or 1,
        "backend": options.backend,
        "loss": options.loss,
        "passes": options.passes,
    }
    if options.expression is not None:
        from gradwalk.script.expression import from_line

        return from_line(" ".join([options.expression, *options.source]), **settings)
    if options.module is not None:
        from gradwalk.script.imports import find_module

        if options.source:
            raise GradwalkError(
                f"{options.source[0]!r} is one argument too many. A module's own arguments go after --."
            )
        file, module = find_module(options.module)
        return ScriptSpec(file, arguments=options.script_arguments, module=module, **settings)
    if not options.source:
        raise GradwalkError("give a script, a saved walk or a lesson's name, or an expression with -e.")
    name, *extra = options.source
    path = script.path if (script := catalog.shipped(name)) else Path(name)
    if path.is_dir():
        raise GradwalkError(f"{name} is a folder. Give the script inside it.")
    if not path.exists():
        raise GradwalkError(f"there is no file or lesson called {name}.")
    if extra:
        raise GradwalkError(f"{extra[0]!r} is one argument too many. A script's own arguments go after --.")
    if path.suffix.lower() == ".json":
        return path
    return ScriptSpec(os.path.abspath(path), arguments=options.script_arguments, typed=name, **settings)


def _walk(found: ScriptSpec | Path, run: Run | None = None) -> Walk:
    if isinstance(found, Path):
        from gradwalk.present import saving

        return saving.load(found)
    run = run or found.start()
    import gradwalk.model  # noqa: F401 (It loads while the script runs.)

    return _result(run, found)


def _result(run: Run, script: ScriptSpec) -> Any:
    """Wait for a run, and say so if that takes a while."""
    note = f"gradwalk: running {os.path.basename(script.path)} up to its backward pass…\n"
    slow = threading.Timer(2, sys.stderr.write, [note if sys.stderr.isatty() else ""])
    slow.daemon = True
    slow.start()
    try:
        return run.result()
    finally:
        slow.cancel()


def _show(options: argparse.Namespace) -> int:
    if notebook.is_in_cell():  # No key would reach the app.
        options.json, options.element, options.strict = False, None, False
        return _check(options) if options.timeline else _explain(options)
    if options.timeline:
        return _show_timeline(options)
    found = _find(options)
    if not shell.has_terminal():
        _walk(found)
        raise GradwalkError("the app needs a terminal. For plain text, use `gradwalk explain`.")
    run = found.start() if isinstance(found, ScriptSpec) else None
    gc.disable()  # Importing makes no garbage, and looking for it would delay the first screen by a tenth.
    from gradwalk.tui import show

    gc.freeze()
    gc.enable()
    show(_walk(found, run), found.but(quiet=True) if isinstance(found, ScriptSpec) else None)
    return 0


def _show_timeline(options: argparse.Namespace) -> int:
    from gradwalk.model.history import RunHistory
    from gradwalk.model.run import TrainingRun
    from gradwalk.training.causes import read_ignored
    from gradwalk.tui import show_run

    found, ignored = _script(options, "a timeline"), read_ignored(options.ignore)
    if not shell.has_terminal():
        raise GradwalkError("the app needs a terminal. For plain text, use `gradwalk check`.")
    show_run(TrainingRun(RunHistory(found.path), ignored), found.but(quiet=True))
    return 0


def _explain(options: argparse.Namespace) -> int:
    found = _find(options)
    if options.element is not None or isinstance(found, Path):
        with _collecting_nothing():
            walk = _walk(found)
            text, has_findings = explain_walk(walk, options), bool(walk.diagnosis)
    else:
        text, has_findings = _result(found.start("json" if options.json else "text"), found)
    _print(text)
    return 1 if options.strict and has_findings else 0


@contextlib.contextmanager
def _collecting_nothing() -> Iterator[None]:
    """A block without garbage collection. A walk is many small objects and no garbage."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def explain_walk(walk: Walk, options: argparse.Namespace) -> str:
    """What `explain` prints for a walk, with these options."""
    from gradwalk.present import element_report, report

    if options.element is None:
        return report.explained(walk, "json" if options.json else "text")[0]
    return (element_report.as_json if options.json else element_report.as_text)(walk, options.element)


def _check(options: argparse.Namespace) -> int:
    found = _script(options, "check")
    run = found.start("check")
    from gradwalk.model.check import Check
    from gradwalk.present import check_report
    from gradwalk.present.names import expression_script
    from gradwalk.training.causes import read_ignored, without

    ignored = read_ignored(options.ignore)
    try:
        result = _followed(run, found)
    except SourceError as error:
        if options.json:
            _print(check_report.as_json(Check.of_failure(found.path, str(error))))
        raise
    check = without(result if isinstance(result, Check) else result.check, ignored)
    flags = ["--timeline", *(["--passes", str(found.passes)] if found.passes else [])]
    flags += [f"--ignore={entry}" for entry in ignored]
    command = "" if found.text else found.command(*(flags if check.history and check.passes > 1 else ()))
    _print(check_report.as_json(check) if options.json else check_report.as_text(check, command))
    if found.text and not options.json and (check.findings or check.notes):
        _print("\n".join([*expression_script(found.text), ""]))
    return 1 if check.findings else 2 if check.history and check.history.ending == "raised" else 0


def _script(options: argparse.Namespace, what: str) -> ScriptSpec:
    found = _find(options)
    if isinstance(found, Path):
        raise GradwalkError(
            f"{found.name} is a saved walk, and {what} needs the script. To read it, use gradwalk explain."
        )
    return found


def _followed(run: Run, script: ScriptSpec) -> Any:
    """Wait for a TrainingRun, or for the Check of a plain script. Say how far it has got, every few seconds."""
    from gradwalk.model.history import RunHistory
    from gradwalk.model.run import TrainingRun
    from gradwalk.script.training import looked_into, result_of

    def say(text: str) -> None:
        if sys.stderr.isatty():
            print(f"gradwalk: {text}", file=sys.stderr)

    result = result_of(run, script, say)
    return TrainingRun(looked_into(result, script, say)) if isinstance(result, RunHistory) else result


def _print(text: str) -> None:
    with shell.reader_may_leave():
        sys.stdout.write(text)
        sys.stdout.flush()


def _export(options: argparse.Namespace) -> int:
    from gradwalk.export import check_destination

    if options.timeline:
        return _export_timeline(options)
    check_destination(options.output)
    print(export_walk(_walk(_find(options)), options), file=sys.stderr)
    return 0


def export_walk(walk: Walk, options: argparse.Namespace) -> str:
    """Write a walk as `export` does with these options, and say what was written."""
    from gradwalk.export import export

    names = ("graph", "step", "frames", "title", "unfold", "style", "bare", "element")
    choices = {name: getattr(options, name) for name in names}
    written = export(walk, options.output, **choices)
    return f"Wrote {written[0]}" + (f" to {written[-1].name}" if len(written) > 1 else "")


def _export_timeline(options: argparse.Namespace) -> int:
    from gradwalk.export import check_run_destination, export_run
    from gradwalk.training.causes import read_ignored

    check_run_destination(options.output)
    found, ignored = _script(options, "a timeline"), read_ignored(options.ignore)
    run = dataclasses.replace(_followed(found.start("timeline"), found), ignored=ignored)
    print(f"Wrote {export_run(run, options.output, found, options.title)[0]}", file=sys.stderr)
    return 0
