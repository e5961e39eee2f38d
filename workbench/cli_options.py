"""The options and the help of the `gradwalk` command, and of the cell magic `%%gradwalk`."""

from __future__ import annotations

import argparse

from gradwalk.engine.core.scope import BACKENDS
from gradwalk.script.source import DEFAULT_PASSES
from gradwalk.worksheet import command as worksheet

COMMANDS = {
    "check": "Say why a training run does not learn, or name the wrong line of a backward pass written by hand.",
    "explain": "Say in plain text how the gradient flows, and where it stops.",
    "export": "Write a figure, an animation, a web page or a saved walk.",
    "worksheet": "Write a printable sheet with blanks, and its answer key.",
    "lessons": "List the lessons, with your progress, and the examples.",
    "lesson": "Open a lesson.",
    "grade": "Mark a folder of students' files.",
}
OVERVIEW = """\
See how a gradient gets through NumPy or PyTorch code, or where it stops and why.

  gradwalk                          the home screen: lessons, examples and your progress
  gradwalk SOURCE                   step through it in the terminal
  gradwalk --timeline SOURCE        follow its whole training run in the terminal
  gradwalk check SOURCE [--json]    why it does not learn, or the wrong line of a pass written by hand
  gradwalk explain SOURCE [--json]  the walk in plain text
  gradwalk export SOURCE -o FILE    svg, png, pdf, dot, tex, gif, html or json
  gradwalk worksheet SOURCE -o DIR  printable sheets with blanks, and their keys
  gradwalk lessons                  list the lessons and examples
  gradwalk lesson NAME              take a lesson; --help lists its options
  gradwalk grade LESSON FOLDER      mark a class's files, and write a CSV

SOURCE is a script, a notebook, -m and a module, a saved walk, a lesson or an example, or an expression
with its values:

  gradwalk -e "floor(x) * y" x=2.5 y=3

For a walk, a script runs up to its first backward() or gw.grad call. One in plain NumPy is traced
as it is. Its own arguments go after --."""


def parse(command: str, words: list[str]) -> argparse.Namespace:
    """The options of a command that takes a SOURCE. On a mistake or --help, argparse prints and exits."""
    parser = _parser(command)
    options, unknown = parser.parse_known_intermixed_args(_joined(words))
    if unknown:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}. A script's own arguments go after --.")
    _refuse_choice_of_pass(parser, command, options)
    return options


def parse_cell(command: str, words: list[str]) -> argparse.Namespace:
    """As `parse`, for `%%gradwalk`, whose SOURCE is its cell."""
    about = COMMANDS.get(command, "Step through the cell's backward pass. The commands are check, explain and export.")
    parser = _with_options(argparse.ArgumentParser(f"%%gradwalk {command}".strip(), description=about), command)
    options = parser.parse_args(words, argparse.Namespace(command=command))
    _refuse_choice_of_pass(parser, command, options)
    return options


def _refuse_choice_of_pass(parser: argparse.ArgumentParser, command: str, options: argparse.Namespace) -> None:
    flag = "--call" if options.call else "--until" if options.until else ""
    if flag and (command == "check" or getattr(options, "timeline", False)):
        parser.error(
            f"{flag} chooses one pass, and {'check' if command == 'check' else '--timeline'} follows the whole run. "
            f"To stop it early, use --passes N. For one pass, use explain {flag}."
        )


def _joined(words: list[str]) -> list[str]:
    """The words with `-e` joined to its expression, which argparse would take for an option in `-e "-x**2"`."""
    if "-e" in words[:-1]:
        at = words.index("-e")
        return [*words[:at], f"--expression={words[at + 1]}", *words[at + 2 :]]
    return words


def _parser(command: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=f"gradwalk {command}".strip(),
        description=COMMANDS.get(command, OVERVIEW),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    others = " or an example" if command == "check" else ", a saved walk, a lesson or an example"
    parser.add_argument("source", nargs="*", metavar="SOURCE", help=f"a script, a notebook{others}")
    parser.add_argument("-e", "--expression", help="an expression in place of SOURCE, followed by NAME=VALUE ...")
    parser.add_argument("-m", "--module", help="a module in place of SOURCE, as for python -m")
    return _with_options(parser, command)


def _with_options(parser: argparse.ArgumentParser, command: str) -> argparse.ArgumentParser:
    parser.add_argument("--backend", choices=BACKENDS, default="auto", help="what runs the backward pass")
    if command == "check":  # It reads them only to say what to use instead.
        parser.add_argument("--call", type=_call, help=argparse.SUPPRESS)
        parser.add_argument("--until", choices=["nan"], help=argparse.SUPPRESS)
    else:
        which = parser.add_mutually_exclusive_group()
        which.add_argument("--call", type=_call, metavar="N", help="stop at backward pass N, or at the last")
        which.add_argument("--until", choices=["nan"], help="stop at the first pass with a NaN or an infinity")
    parser.add_argument(
        "--loss", metavar="NAME", help="for a pass written by hand, the value or function that is its loss"
    )
    parser.add_argument(
        "--passes",
        type=_count,
        metavar="N",
        help=f"how many passes of a run to follow ({DEFAULT_PASSES}), or of those written by hand to compare (3)",
    )
    if command not in ("explain", "worksheet"):
        parser.add_argument(
            "--ignore", action="append", default=[], metavar="KIND[:NAME]", help="leave out the findings of a kind"
        )
    if not command:
        parser.add_argument("--timeline", action="store_true", help="run the whole script, and show every pass")
    if command in ("check", "explain"):
        parser.add_argument("--json", action="store_true", help="print one JSON object")
    if command in ("explain", "export"):
        parser.add_argument("--element", metavar='"W[1, 3]"', help="show the terms of one element of a gradient")
    if command == "explain":
        parser.add_argument("--strict", action="store_true", help="exit with 1 if there is a finding")
    if command == "worksheet":
        worksheet.add_options(parser)
    if command == "export":
        parser.add_argument("-o", "--output", required=True, metavar="FILE", help="its ending chooses the format")
        parser.add_argument("--title", help="in place of the headline")
        parser.add_argument("--unfold", action="store_true", help="open every loop and function")
        parser.add_argument("--style", choices=["boxes", "circuit"], default="boxes", help="circuit is for scalars")
        parser.add_argument("--bare", action="store_true", help="leave out the title, the legend and line numbers")
        what = parser.add_mutually_exclusive_group()
        what.add_argument("--graph", choices=["walk", "forward", "backward"], default="walk", help="what to draw")
        what.add_argument("--timeline", action="store_true", help="run the whole script, and draw every pass")
        what.add_argument("--step", type=int, metavar="N", help="draw the walk as it is at step N")
        what.add_argument("--frames", action="store_true", help="write one numbered file for each step")
    return parser


def _call(text: str) -> int | str:
    if text != "last" and not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is neither a number from 1 up nor 'last'")
    return text if text == "last" else int(text)


def _count(text: str) -> int:
    if not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 up")
    return int(text)
