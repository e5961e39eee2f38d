"""In the child process: run a script to its end or to a limit, with a Monitor listening to every pass."""

from __future__ import annotations

import os
import sys
import time

from gradwalk import shell
from gradwalk.build.excerpts import LESSON_FILES
from gradwalk.engine.core import scope
from gradwalk.engine.tracking.tape import Tape
from gradwalk.frontends.imports import after_import
from gradwalk.frontends.tensors.watch import TensorWatcher
from gradwalk.model.history import RunHistory
from gradwalk.script import threads
from gradwalk.script.child import Child
from gradwalk.script.executing import execute
from gradwalk.script.side_effects import before_side_effects
from gradwalk.script.source import DEFAULT_PASSES, ScriptSpec, SourceError
from gradwalk.script.tracebacks import describe_failure
from gradwalk.training.monitor import Monitor

SECONDS_BETWEEN_REPORTS = 0.5


class Follower:
    """Runs one script. For the task "look" it stops at `source.call`, and for "timeline" it reports as it goes."""

    def __init__(self, source: ScriptSpec, task: str, child: Child) -> None:
        self.source, self.task, self.child = source, task, child
        self.limit = int(source.call) if task == "look" else source.passes or DEFAULT_PASSES
        self.monitor = Monitor(source.path, self.limit if task == "look" else None, self.before_pass, self.after_pass)
        self.reported_at = time.monotonic()

    def run(self) -> None:
        scope.DEFAULT.tape = tape = Tape()
        tape.followers.append(TensorWatcher(self.monitor).passed)
        after_import("torch", self.watch_torch)
        before_side_effects(self.before_side_effect)
        self.child.on_interrupt = self.interrupt
        history = self.monitor.history
        with threads.stoppable():
            try:
                execute(self.source)
                if not self.child.is_fork:
                    threads.wait_for(threads.others)
            except (Exception, SystemExit, KeyboardInterrupt) as error:
                if self.child.is_fork:
                    raise
                self.note_end(history, error)
        if not self.child.is_fork:
            self.reply("finished")

    def watch_torch(self) -> None:
        from gradwalk.frontends.pytorch.patches import install
        from gradwalk.frontends.pytorch.watch import follow

        backward = install(self.source.entropy)
        backward.may_rest = True
        follow(backward, self.monitor, keeps_all_values=self.task == "look")

    def note_end(self, history: RunHistory, error: BaseException) -> None:
        if history.ending != "running" or (isinstance(error, SystemExit) and error.code in (0, None)):
            return
        if isinstance(error, KeyboardInterrupt) or isinstance(error.__context__, KeyboardInterrupt):
            history.ending = "interrupted"
            return
        failure = SourceError(f"the script exited early: {error}") if isinstance(error, SystemExit) else None
        failure = failure or describe_failure(error)
        if not history.passes and "in-place operation" not in str(error):
            raise failure from None
        print(failure, file=sys.stderr)
        self.monitor.raised(error)
        history.has_exited = isinstance(error, SystemExit)

    def before_side_effect(self) -> None:
        """A second run must change nothing. So it stops here, and the first makes do without one from here on."""
        if self.task == "look" and not self.child.is_fork:
            self.child.reply(SourceError("It has side effects."))
            self.child.exit_now()
        self.monitor.records_all = True

    def before_pass(self) -> None:
        """Stop before the pass after the last, so that the last one's update is seen too."""
        if not self.child.is_fork and self.monitor.history.passes >= self.limit:
            self.stop("limit")

    def after_pass(self) -> None:
        history = self.monitor.history
        if self.task == "look" and history.passes >= self.limit:
            self.stop("limit")
        if time.monotonic() > self.reported_at + SECONDS_BETWEEN_REPORTS:
            self.child.report(history if self.task == "timeline" else history.passes)
            self.reported_at = time.monotonic()

    def interrupt(self) -> None:
        """End the run. This is called from another thread."""
        with self.monitor.lock:
            self.reply("interrupted")
        threads.stop_main_thread()

    def stop(self, ending: str) -> None:
        if self.child.has_replied:  # A bare `except:` swallowed the Stop.
            self.child.exit_now()
        self.reply(ending)
        raise threads.Stop

    def reply(self, ending: str) -> None:
        history = self.monitor.history
        history.ending = ending if history.ending == "running" else history.ending  # type: ignore[assignment]
        if history.passes or history.error:
            self.child.reply(self.monitor.finish())
        elif history.ending == "finished" and self.source.path in LESSON_FILES:
            self.child.reply(SourceError(_about_lesson(self.source.typed or self.source.path)))
        else:
            how = "was interrupted before" if history.ending == "interrupted" else "ran to its end without"
            advice = "Call loss.backward(), torch.autograd.grad or a function made by gw.grad in the main process."
            self.child.reply(SourceError(f"{os.path.basename(self.source.path)} {how} a backward pass. {advice}"))


def _about_lesson(name: str) -> str:
    check, explain = shell.join(["gradwalk", "lesson", name, "--check"]), shell.join(["gradwalk", "explain", name])
    return f"{name} is a lesson, not a training run. To check your exercise, run `{check}`. For a figure, `{explain}`."
