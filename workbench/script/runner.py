"""The child process of a Source: run the code as `__main__`, and stop at the backward pass that was asked for."""

from __future__ import annotations

import gc
import os
import pickle
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gradwalk import pytorch
from gradwalk.engine import scope
from gradwalk.engine.backends.program import planner
from gradwalk.engine.errors import GradientWarning, at_line
from gradwalk.engine.gradients import gradients_of
from gradwalk.engine.places import here
from gradwalk.engine.prune import Pruning
from gradwalk.engine.tape import Query, Tape
from gradwalk.recorder.build import build_walk
from gradwalk.recorder.survey import Survey
from gradwalk.script.editing import Editor
from gradwalk.script.executing import execute
from gradwalk.script.imports import after_import
from gradwalk.script.source import Source, SourceError
from gradwalk.script.tracebacks import describe_failure

if TYPE_CHECKING:
    from gradwalk.pytorch.survey import TorchSurvey


class Stop(BaseException):
    """Unwinds the script once its pass is recorded. `except Exception` does not catch it."""


class Runner:
    def __init__(self, source: Source, task: str, reply: Path) -> None:
        self.source, self.task, self.reply = source, task, reply
        self.name = os.path.basename(source.path)
        self.calls = 0
        self.latest: tuple[Survey | TorchSurvey, int] | None = None  # With its number.

    def run(self) -> None:
        if self.source.backend == "cuda":
            planner("cuda")  # Refuse now, not after the script's forward pass.
        # These are the defaults of every thread, so a backward pass in a worker thread is seen too.
        scope.DEFAULT.tape = Tape(self.watch, Editor(self.source.edits))
        scope.DEFAULT.backend = self.source.backend
        warnings.simplefilter("ignore", GradientWarning)  # The findings say the same, and more.
        warnings.showwarning = _show_at_users_line
        after_import("torch", self.watch_torch)
        try:
            execute(self.source)
        except Stop:
            return
        except Exception as error:
            if not self.latest:
                raise
            print(describe_failure(error), file=sys.stderr)  # The last pass may well show why the script failed.
        except SystemExit as exit:
            if exit.code not in (0, None) and not self.reply.exists():
                raise SourceError(f"{self.name} exited early: {exit.code}") from None
        if not self.reply.exists():
            self.finish()

    def watch(self, query: Query, tape: Tape) -> None:
        if self.begin():
            self.offer(lambda: Survey(query, tape), lambda: _is_spoiled(query))

    def watch_torch(self) -> None:
        from gradwalk.pytorch.patches import install

        install(self, self.source.entropy)

    def begin(self) -> bool:
        """A backward pass starts. Return whether it may be the one to show."""
        if self.reply.exists():  # A bare `except:` swallowed the Stop.
            sys.stdout.flush()
            os._exit(0)
        self.calls += 1
        return self.source.call in (self.calls, "last", "nan")

    def offer(
        self, survey: Callable[[], Survey | TorchSurvey], is_spoiled: Callable[[], bool], is_fatal: bool = False
    ) -> None:
        """A fatal pass is one at which PyTorch raises, so the script would go no further."""
        if self.source.call == "last" and not is_fatal:
            self.latest = survey(), self.calls
        elif is_fatal or self.source.call == self.calls or is_spoiled():
            self.answer(survey(), self.calls)
            raise Stop

    def finish(self) -> None:
        """The script has ended without reaching the pass that was asked for."""
        count = f"{self.calls} backward pass{'es' * (self.calls != 1)}"
        if self.latest:
            self.answer(*self.latest)
        elif not self.calls:
            raise SourceError(
                f"{self.name} ran to its end without a backward pass. "
                "Call loss.backward(), torch.autograd.grad or a function made by gw.grad, and gradwalk will stop there."
            )
        elif self.source.call == "nan":
            raise SourceError(f"{self.name} ran {count}, and no loss or gradient was NaN or infinite.")
        else:
            raise SourceError(f"{self.name} ran only {count}, so there is no call {self.source.call}.")

    def answer(self, survey: Survey | TorchSurvey, number: int) -> None:
        gc.disable()  # The script is over, and searching a large walk for garbage would double the time to build it.
        title = self.name + (f", call {number}" if number > 1 else "")
        try:
            if not isinstance(survey, Survey):
                from gradwalk.pytorch.build import build_torch_walk

                refusal = SourceError("PyTorch ran this pass, so gradwalk has generated no kernels for it.")
                result: Any = build_torch_walk(survey, title) if self.task == "walk" else refusal
            elif self.task == "loss":
                result = float(np.sum(np.asarray(survey.query.output.value, float) * survey.query.seed))
            elif self.task == "kernels":
                from gradwalk.recorder.kernels import kernels_by_node

                result = kernels_by_node(survey)
            else:
                result = build_walk(survey, title)
        except Exception as error:  # The script must not be able to catch it.
            result = SourceError(describe_failure(error))
        self.reply.write_bytes(pickle.dumps(result, pickle.HIGHEST_PROTOCOL))


def _is_spoiled(query: Query) -> bool:
    pruning = Pruning([query.output], query.arguments if query.only_arguments else None)
    gradients = gradients_of(dict.fromkeys(pruning.variables), pruning, {query.output: query.seed})
    return not all(np.isfinite(value).all() for value in (query.output.value, *gradients.values()))


def _show_at_users_line(message: Any, category: Any, filename: str, lineno: int, *rest: Any, **more: Any) -> None:
    """NumPy and PyTorch blame a warning on their caller, which is gradwalk."""
    is_misplaced = category is RuntimeWarning or os.path.dirname(filename) == os.path.dirname(pytorch.__file__)
    text = at_line(f"{category.__name__}: {message}", here()) + "\n"
    sys.stderr.write(text if is_misplaced else warnings.formatwarning(message, category, filename, lineno))


def main(request: str, reply: str) -> None:
    source, task = pickle.loads(Path(request).read_bytes())
    try:
        Runner(source, task, Path(reply)).run()
    except (Exception, KeyboardInterrupt) as error:
        if not Path(reply).exists():
            Path(reply).write_bytes(pickle.dumps(SourceError(describe_failure(error))))
