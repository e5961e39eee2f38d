"""Where the `gradwalk` command starts: it picks a command, and turns errors and signals into exit codes."""

from __future__ import annotations

import argparse
import contextlib
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

from gradwalk import notebook, shell
from gradwalk.cli_commands import run_command
from gradwalk.cli_options import COMMANDS, OVERVIEW, parse
from gradwalk.course import catalog
from gradwalk.engine.errors import GradwalkError
from gradwalk.script.source import ScriptFailed, cancel_runs


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command. Return 0 if it worked, 1 if check, --strict or --check met a fault, and 2 if it could not."""
    shell.write_utf8()
    words = list(sys.argv[1:] if argv is None else argv)
    split = words.index("--") if "--" in words else len(words)
    words, script_arguments = words[:split], tuple(words[split + 1 :])
    command = words.pop(0) if words and words[0] in COMMANDS else ""
    if words == ["--version"]:
        from importlib.metadata import version

        print("gradwalk", version("gradwalk"))
        return 0
    try:
        with _leaving_no_runs():
            if command in ("lesson", "lessons") or not (command or words):
                return _course(command, words)
            if command == "grade":
                from gradwalk.marking.command import grade

                return grade(words)
            if not command:
                _refuse_misspelt_command(words[0])
            options = parse(command, words)
            options.script_arguments = script_arguments
            return run_command(command, options)
    except BrokenPipeError:  # As in `gradwalk explain model.py | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (GradwalkError, OSError) as error:
        print(error if isinstance(error, ScriptFailed) else f"gradwalk: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def _refuse_misspelt_command(word: str) -> None:
    """Raise before the other words are read, as they would be blamed for it."""
    if word.isidentifier() and not os.path.exists(word) and not catalog.shipped(word):
        import difflib  # Not at the top: it would delay a script's start.

        if close := difflib.get_close_matches(word.lower(), COMMANDS, 1):
            raise GradwalkError(f"there is no command, file or lesson called {word}. Did you mean {close[0]}?")


@contextlib.contextmanager
def _leaving_no_runs() -> Iterator[None]:
    """Cancel every run when the block ends. SIGTERM and SIGHUP end it too, unless ignored, as under nohup."""
    signals = [x for x in signal.Signals if x.name in ("SIGTERM", "SIGHUP") and signal.getsignal(x) == signal.SIG_DFL]

    def handle_with(handler: Any) -> None:
        for number in signals:
            signal.signal(number, handler)

    def leave(number: int, _: object) -> NoReturn:
        handle_with(signal.SIG_IGN)  # A closing terminal may send SIGHUP twice.
        sys.exit(128 + number)

    handle_with(leave)
    try:
        yield
    finally:
        cancel_runs()
        handle_with(signal.SIG_DFL)


def _course(command: str, words: list[str]) -> int:
    from gradwalk.course import commands
    from gradwalk.course.listing import listing

    if command == "lesson" and words:
        return commands.run(commands.parser().parse_args(words))
    argparse.ArgumentParser("gradwalk lessons", description=COMMANDS["lessons"]).parse_args(words)
    if command or not notebook.can_run_app():
        print(listing() if command else f"{OVERVIEW}\n\n{listing()}")
    else:
        from gradwalk.tui import show_home

        show_home()
    return 0
