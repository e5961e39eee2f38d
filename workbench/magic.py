"""The cell magic `%%gradwalk`: the command line, with the cell as its SOURCE."""

from __future__ import annotations

import argparse
import ast
import contextlib
import dataclasses
import importlib
from collections.abc import Callable, Iterator
from traceback import format_exception_only
from typing import Any

from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.process import arg_split

from gradwalk.build.api import walk as walk_of
from gradwalk.cell_names import CellName
from gradwalk.cli_commands import explain_walk, export_walk, say_no_effect
from gradwalk.cli_options import parse_cell
from gradwalk.engine.core.scope import backend
from gradwalk.engine.errors import GradwalkError
from gradwalk.engine.tracking import cells
from gradwalk.export import check_destination, check_run_destination, export_run
from gradwalk.model import Walk
from gradwalk.model.check import Check
from gradwalk.model.run import TrainingRun
from gradwalk.present import check_report
from gradwalk.script.cell_code import parsed
from gradwalk.script.earlier_cells import UsesAutodiff, pack
from gradwalk.script.live_cell import PassPicker, without_gradient_warnings
from gradwalk.script.source import ScriptSpec, SourceError, StaleForwardPass
from gradwalk.training.api import watch_up_to
from gradwalk.training.causes import read_ignored, without

COMMANDS = ("check", "explain", "export")
ONLY_THIS_CELL = (
    "Put the forward pass in this cell too, or in a function that it calls. "
    "For the whole notebook, save it and run: !gradwalk check NAME.ipynb"
)
Result = Walk | Check | TrainingRun


def add_magic(shell: InteractiveShell) -> None:
    def gradwalk(line: str, cell: str | None = None) -> None:
        """Run the cell, and show how its gradients flow or where they stop.

        %%gradwalk                  step through its backward pass
        %%gradwalk --timeline       follow its whole training run
        %%gradwalk check            why it does not learn, or the wrong line of a pass written by hand
        %%gradwalk explain          the walk in plain text
        %%gradwalk export -o FILE   write a figure, a page or a saved walk

        Each takes the options of the command line, which --help lists.
        """
        __tracebackhide__ = True  # IPython leaves this frame out of the cell's traceback.
        if cell is None:
            raise UsageError("Write %%gradwalk, with two signs, as the first line of the cell that it is to follow.")
        if options := _options(line):
            MagicCell(shell, line, cell, options).run()

    shell.register_magic_function(gradwalk, "line_cell")


def _options(line: str) -> argparse.Namespace | None:
    """The options on the magic's line, or None if they only ask for help. Bad ones are refused before the cell runs."""
    try:
        words = arg_split(line, posix=True)
        command = words.pop(0) if words and words[0] in COMMANDS else ""
        options = parse_cell(command, words)
        options.ignore = read_ignored(getattr(options, "ignore", ()))
        options.timeline = getattr(options, "timeline", False)
        if command == "export":
            (check_run_destination if options.timeline else check_destination)(options.output)
    except SystemExit as exit:  # argparse has printed the help, or what is wrong.
        if exit.code:
            raise UsageError("The cell was not run.") from None
        return None
    except ValueError as error:
        raise UsageError(f"{error}\nThe cell was not run.") from None
    return options


class MagicCell:
    """One run of a cell that starts with `%%gradwalk`."""

    def __init__(self, shell: InteractiveShell, line: str, body: str, options: argparse.Namespace) -> None:
        self.shell, self.options = shell, options
        typed = shell.history_manager.input_hist_raw  # type: ignore[union-attr]
        if not typed[-1].rstrip().endswith(body.rstrip()):  # Code called the magic, so it has no cell of its own.
            typed = [*typed, f"%%gradwalk {line}\n{body}"]
        self.history = {CellName(None, count).file: text for count, text in enumerate(typed) if count}
        self.name = CellName(None, len(typed) - 1).file
        above = typed[-1].rstrip().removesuffix(body.rstrip()).split("\n")[:-1]  # As comments, these keep their lines.
        self.code = shell.transform_cell("".join(f"# {text}\n" for text in above) + body)
        self.result: Callable[[], Result] | None = None  # Set once there may be something to show.

    def run(self) -> None:
        """Run the cell once, for real, and then report. If it raises, what was found by then is still shown."""
        __tracebackhide__ = True
        execute = self._compiled()
        with contextlib.ExitStack() as undo:
            with _as_usage_error():
                following = self._follower(undo)
            try:
                with following:
                    execute()
            except Exception:
                with contextlib.suppress(GradwalkError):
                    self._report()
                raise
            with _as_usage_error():
                self._report()

    def _compiled(self) -> Callable[[], None]:
        """A function that runs the cell among the notebook's variables, and shows its last value as any cell does."""
        shell, typed = self.shell, self.history[self.name]
        try:
            parsed(self.code, self.name)
        except SyntaxError as error:
            raise UsageError("".join(["The cell was not run.\n", *format_exception_only(error)])) from None
        file = shell.compile.cache(self.code, len(self.history), raw_code=f"{typed}\n# {self.name}")
        origins = [(self.name, line) for line in range(1, self.code.count("\n") + 2)]
        cells.register(file, cells.Listing(self.code, origins, {self.name: typed}))
        statements = ast.parse(self.code, file).body
        is_shown = statements and isinstance(statements[-1], ast.Expr) and not self.code.rstrip().endswith(";")
        last = [statements.pop()] if is_shown else []
        parts = [shell.compile(ast.Module(statements, []), file, "exec")]
        parts += [shell.compile(ast.Interactive(last), file, "single")] if last else []

        def execute() -> None:
            __tracebackhide__ = True
            for part in parts:
                exec(part, shell.user_global_ns, shell.user_ns)

        return execute

    def _follower(self, undo: contextlib.ExitStack) -> contextlib.AbstractContextManager[Any]:
        """The block to run the cell in. Plain NumPy is checked meanwhile in another process, on copies of the data."""
        options, hidden = self.options, self.shell.user_ns_hidden
        names = {name: x for name, x in self.shell.user_ns.items() if name not in hidden or hidden[name] is not x}
        try:
            packed = pack(self.name, self.history, names, options.loss)
        except UsesAutodiff as uses:
            if uses.packages - {"gradwalk"}:
                with contextlib.suppress(ImportError):  # The cell's own import will say so.
                    importlib.import_module("torch")  # It can be watched only once it is there.
            return self._watching()
        if options.timeline:
            raise GradwalkError("A timeline needs PyTorch or gradwalk's tensors, and this cell is in plain NumPy.")
        say_no_effect(options)
        source = ScriptSpec(self.name, cell=packed, quiet=True, loss=options.loss, passes=options.passes)
        run = source.start("check" if options.command == "check" else "walk")
        undo.callback(run.cancel)

        def result() -> Result:
            try:
                return run.result()
            except StaleForwardPass:
                raise
            except SourceError as error:
                raise SourceError(f"{error}\n{ONLY_THIS_CELL}") from None

        self.result = result
        return contextlib.nullcontext()

    @contextlib.contextmanager
    def _watching(self) -> Iterator[None]:
        options = self.options
        with backend(options.backend), without_gradient_warnings():
            if options.command == "check" or options.timeline:
                with watch_up_to(self.name, options.ignore, options.passes) as run:
                    self.result = lambda: _with_passes(run)
                    yield
            else:
                picker = PassPicker(self.name, options.until or options.call or 1)
                self.result = picker.walk
                with picker.listening():
                    before = self.shell.user_ns.get(name := options.loss or "loss")
                    yield
                    loss = self.shell.user_ns.get(name)
                    if not picker.calls and loss is not before and hasattr(loss, "backward"):
                        walk = dataclasses.replace(walk_of(loss), title=self.name)
                        self.result = lambda: walk

    def _report(self) -> None:
        assert self.result
        options, result = self.options, self.result()
        if options.command == "check":
            check = without(result, options.ignore) if isinstance(result, Check) else result.check  # type: ignore[union-attr]
            command = "%%gradwalk --timeline" if check.history and check.passes > 1 else "%%gradwalk"
            print(check_report.as_json(check) if options.json else check_report.as_text(check, command), end="")
        elif isinstance(result, TrainingRun) and options.command == "export":
            print(f"Wrote {export_run(result, options.output, title=options.title)[0]}")
        elif isinstance(result, Walk) and options.command == "export":
            print(export_walk(result, options))
        elif isinstance(result, Walk) and options.command == "explain":
            print(explain_walk(result, options), end="")
            if options.strict and result.diagnosis:
                raise GradwalkError(f"{self.name} has a finding, and --strict was given.")
        elif not isinstance(result, Check):
            result.show()


def _with_passes(run: TrainingRun) -> TrainingRun:
    if not run.passes and not run.findings:
        raise SourceError(f"{run.history.file} ran no backward pass. Put the whole training loop in this cell.")
    return run


@contextlib.contextmanager
def _as_usage_error() -> Iterator[None]:
    """A block whose GradwalkError is shown as its message, with no traceback."""
    try:
        yield
    except GradwalkError as error:
        raise UsageError(str(error)) from None
