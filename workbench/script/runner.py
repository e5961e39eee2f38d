"""The child process of a ScriptSpec: run the code as `__main__`, and stop at the backward pass that was asked for."""

from __future__ import annotations

import gc
import os
import sys
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from gradwalk.build.walk import build_walk
from gradwalk.engine.backends.program import check_cuda
from gradwalk.engine.core import scope
from gradwalk.engine.core.prune import Pruning
from gradwalk.engine.errors import GradientWarning, at_line
from gradwalk.engine.tracing.rewriting import Compiler
from gradwalk.engine.tracking.cells import written_at
from gradwalk.engine.tracking.locations import here
from gradwalk.engine.tracking.tape import Query, Tape
from gradwalk.engine.transforms.backward import gradients_of
from gradwalk.frontends import pytorch
from gradwalk.frontends.imports import after_import
from gradwalk.frontends.recording import Recording
from gradwalk.frontends.tensors.recording import TensorRecording
from gradwalk.script import threads
from gradwalk.script.child import Child
from gradwalk.script.editing import InputEditor
from gradwalk.script.executing import execute
from gradwalk.script.imports import AUTODIFF, libraries, refuse_unsupported
from gradwalk.script.source import ScriptSpec, SourceError
from gradwalk.script.threads import Stop
from gradwalk.script.tracebacks import describe_failure


class ScriptRunner:
    """Runs a script with the front ends watching, and replies with the pass that was asked for."""

    def __init__(self, source: ScriptSpec, task: str, child: Child) -> None:
        self.source, self.task, self.child = source, task, child
        self.name = os.path.basename(source.path)
        self.lock = threading.RLock()  # Any of the script's threads may reach a pass.
        self.calls = 0
        self.thread = threading.local()  # Its `call` is the number of the pass that this thread is in.
        self.latest: tuple[Recording, int] | None = None  # With its number.
        self.stopped: set[threading.Thread] = set()
        self.has_workers = False
        if task in ("text", "json"):  # Now, as the script's folder may hold a json.py of its own.
            from gradwalk.present.report import explained

            self.explained = explained

    def run(self) -> None:
        warnings.showwarning = _show_at_users_line
        if self.source.cell:
            self.run_plain()
            return
        used = libraries(self.source.path, self.source.module) if self.source.text is None else {"gradwalk"}
        if not used & {"gradwalk", "torch"}:
            refuse_unsupported(self.source.path, used)
        if not used & AUTODIFF:
            self.run_plain()
            return
        if self.source.backend == "cuda":
            check_cuda()  # Refuse now, not after the script's forward pass.
        # These are the defaults of every thread, so a backward pass in a worker thread is seen too.
        scope.DEFAULT.backend = self.source.backend
        warnings.simplefilter("ignore", GradientWarning)  # The findings say the same, and more.
        if sys.platform != "win32":
            os.register_at_fork(after_in_child=lambda: setattr(scope.DEFAULT, "tape", None))
        if self.task in ("check", "timeline", "look"):
            from gradwalk.script.following import Follower

            Follower(self.source, self.task, self.child).run()
            return
        scope.DEFAULT.tape = Tape(self.watch, InputEditor(self.source.edits))
        after_import("torch", self.watch_torch)
        after_import("multiprocessing", self.watch_workers)
        with threads.stoppable():
            self.run_script()
        threads.wait_for(lambda: list(self.stopped - {threading.current_thread()}))  # For their `finally` blocks.

    def run_plain(self) -> None:
        """Check a script whose backward pass, if it has one, is written by hand."""
        from gradwalk.script.plain import PlainRun, walk_of

        if self.task == "timeline":
            raise SourceError("A timeline needs PyTorch or gradwalk's tensors, and this script is in plain NumPy.")
        if self.task in ("loss", "kernels"):
            raise SourceError("That needs gradwalk's tensors, and this script is in plain NumPy.")
        checker = PlainRun(self.source).run()
        if self.task == "check":
            self.child.reply(checker.check)
        else:
            self.child.reply(walk_of(checker) if self.task == "walk" else self.explained(walk_of(checker), self.task))

    def run_script(self, compiler: Compiler | None = None) -> None:
        has_failed = False
        try:
            execute(self.source, compiler)
        except Exception as error:
            if not self.latest or self.child.is_fork:
                raise
            print(describe_failure(error), file=sys.stderr)  # The last pass may well show why the script failed.
            has_failed = True
        except SystemExit as exit:
            if self.child.is_fork:
                raise
            if exit.code not in (0, None):
                raise SourceError(f"{self.name} exited early: {exit.code}") from None
        if not (self.child.is_fork or self.child.has_replied):
            waiting = [] if has_failed else threads.wait_for(threads.others)  # One of them may yet reach the pass.
            with self.lock:
                self.finish(waiting)

    def watch(self, query: Query, tape: Tape) -> None:
        if not self.child.is_fork:
            with self.lock:
                if self.begin():
                    self.offer(lambda: TensorRecording(query, tape), lambda: has_nonfinite(query))

    def watch_workers(self) -> None:
        """Note whether the script starts a process, in which a pass would not be seen."""
        from multiprocessing.process import BaseProcess

        start = BaseProcess.start

        def noted(process: BaseProcess) -> None:
            self.has_workers = True
            start(process)

        BaseProcess.start = noted  # type: ignore[method-assign, assignment]

    def watch_torch(self) -> None:
        from gradwalk.frontends.pytorch.patches import install

        install(self.source.entropy).listener = self

    def begin(self) -> bool:
        """Count a backward pass that starts, and return whether it may be the one to show."""
        if self.child.is_fork:
            return False
        with self.lock:
            if self.child.has_replied:
                self.stop()
            self.calls += 1
            self.thread.call = self.calls
        return self.source.call in (self.thread.call, "last", "nan")

    def offer(
        self, recording: Callable[[], Recording], has_nonfinite: Callable[[], bool], is_fatal: bool = False
    ) -> None:
        """Keep or answer with a pass, if it is the one to show. A fatal one, at which PyTorch raises, always is."""
        number = self.thread.call
        with self.lock:
            if self.child.has_replied:
                self.stop()
            if self.source.call == "last" and not is_fatal:
                if not self.latest or self.latest[1] < number:
                    self.latest = recording(), number
            elif is_fatal or self.source.call == number or has_nonfinite():
                self.answer(recording(), number)
                self.stop()

    def stop(self) -> NoReturn:
        """Unwind this thread and the main one."""
        thread, main = threading.current_thread(), threading.main_thread()
        if thread is main and main in self.stopped:  # A bare `except:` swallowed the Stop.
            self.child.exit_now()
        if thread is not main and main not in self.stopped:
            threads.stop_main_thread()
        self.stopped |= {thread, main}
        raise Stop

    def finish(self, waiting: list[threading.Thread]) -> None:
        """Show the last pass of a script that has ended, apart from the `waiting` threads, or say why there is none."""
        notes = []
        if waiting:
            notes.append(
                f"Its thread {waiting[0].name} was idle for {threads.IDLE_SECONDS} seconds after the last line, "
                "and was stopped. If that thread has work to do, join it."
            )
        if self.latest:
            if notes:
                print(f"gradwalk: {self.name} has ended.", *notes, file=sys.stderr)
            self.answer(*self.latest)
            return
        if self.has_workers:
            notes.append(
                "It started other processes, and gradwalk sees no pass in those. "
                "Call the workers' function once in the main process."
            )
        raise SourceError(f"{self.name} {no_such_pass(self.calls, self.source.call, notes)}")

    def answer(self, recording: Recording, number: int) -> None:
        gc.disable()  # The script is over, and searching a large walk for garbage would double the time to build it.
        title = self.name + (f", call {number}" if number > 1 else "")
        try:
            if self.task == "walk":
                result: Any = build_walk(recording, title)
            elif self.task in ("text", "json"):  # Written here, so that no large array need be sent.
                with np.errstate(all="ignore"):
                    check = "" if self.source.text else self.source.command("check")
                    result = self.explained(build_walk(recording, title), self.task, check)
            elif not isinstance(recording, TensorRecording):
                result = SourceError("PyTorch ran this pass, so gradwalk has generated no kernels for it.")
            elif self.task == "loss":
                result = float(np.sum(np.asarray(recording.query.output.value, float) * recording.query.seed))
            else:
                from gradwalk.frontends.tensors.kernels import kernels_by_node

                result = kernels_by_node(recording)
        except Exception as error:  # The script must not be able to catch it.
            result = describe_failure(error)
        self.child.reply(result)


def no_such_pass(calls: int, wanted: int | str, notes: Sequence[str] = ()) -> str:
    """Why code that made `calls` backward passes gave no walk. It follows the code's name."""
    count = f"{calls} backward pass{'es' * (calls != 1)}"
    if not calls:
        problem = "ran to its end without a backward pass."
        notes = notes or [
            "Call loss.backward(), torch.autograd.grad or a function made by gw.grad, and gradwalk will stop there."
        ]
    elif wanted == "nan":
        problem = f"ran {count}, and no loss or gradient was NaN or infinite."
    else:
        problem = f"ran only {count}, so there is no call {wanted}."
    return " ".join([problem, *notes])


def has_nonfinite(query: Query) -> bool:
    pruning = Pruning([query.output], query.arguments if query.only_arguments else None)
    gradients = gradients_of(dict.fromkeys(pruning.variables), pruning, {query.output: query.seed})
    return not all(np.isfinite(value).all() for value in (query.output.value, *gradients.values()))


def _show_at_users_line(message: Any, category: Any, filename: str, lineno: int, *rest: Any, **more: Any) -> None:
    """Print a warning at the user's line. NumPy and PyTorch would blame their caller, which is gradwalk."""
    is_misplaced = category is RuntimeWarning or os.path.dirname(filename) == os.path.dirname(pytorch.__file__)
    text = at_line(f"{category.__name__}: {message}", here()) + "\n"
    sys.stderr.write(text if is_misplaced else warnings.formatwarning(message, category, *written_at(filename, lineno)))


def main(request: str, reply: str, parent: str | None = None) -> None:
    child = Child(request, reply, parent)
    child.serve(lambda source, task: ScriptRunner(source, task, child).run())
