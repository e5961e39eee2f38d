"""Run a script that uses no autodiff library with its source rewritten, and check its backward pass."""

from __future__ import annotations

import ast
import contextlib
import dataclasses
import gc
import os
import sys
import time
from collections.abc import Callable, Sequence

import numpy as np

from gradwalk.by_hand.checker import Checker, Unchecked
from gradwalk.by_hand.passes import Passes
from gradwalk.by_hand.repairs import Reruns
from gradwalk.engine.core.scope import Scope, use_scope
from gradwalk.engine.tracing.rewriting import Compiler
from gradwalk.engine.tracking.locations import Place, is_library
from gradwalk.frontends.plain.pacing import Enough
from gradwalk.frontends.plain.tracer import ScriptTracer
from gradwalk.model import Cause, Finding, Walk
from gradwalk.model.check import Remark
from gradwalk.present import check_report
from gradwalk.script.executing import execute, quietly
from gradwalk.script.source import COPY_OF, ScriptSpec, SourceError
from gradwalk.script.tracebacks import describe_failure
from gradwalk.script.unpacking import refuse_hidden_path, root_name, with_forward_pass

BESIDE_THE_PASS = AssertionError, ImportError, OSError  # As from the script's own check, a plot, or a file.


class PlainRun:
    """One traced run of a script, and the quiet runs that try out repairs."""

    def __init__(self, source: ScriptSpec) -> None:
        self.source, self.folder = source, os.getcwd()
        self.tracer = self._new_tracer()
        self.has_ended_late = False  # It failed, but not in the middle of a backward pass.

    def run(self) -> Checker:
        """Run the script and judge it. If it fails, what it had finished by then is still checked."""
        os.environ["MPLBACKEND"] = "agg"  # A plot's window would wait to be closed.
        gc.set_threshold(50_000)  # The log is many small objects and no garbage.
        with quietly(self.folder) if self.source.cell else contextlib.nullcontext():  # The kernel runs a cell for real.
            self.source = self.source.but(cell=self.source.cell and with_forward_pass(self.source.cell))
            failure = self._trace(self.tracer, self.tracer.compile)
        is_fatal = failure and not self.has_ended_late
        try:
            with use_scope(Scope()), np.errstate(all="ignore"):
                pacer = self.tracer.pacer
                reruns = Reruns(pacer.report, self._rerun, self._recheck)
                checker = Checker(self.source.path, Passes(pacer, self.source.loss), pacer, reruns)
                self._refuse_hidden_path(checker.check.wrong, failure)
                if not checker.check.findings:
                    self._refuse_stale_gradients(checker, failure)
                if not checker.check.findings and failure and is_fatal:
                    raise failure
        except Unchecked as unchecked:
            if (cause := unchecked.causes[0]).code in ("no_loss", "no_such_loss"):
                self._refuse_hidden_path(cause.facts["names"], failure)
            raise failure or SourceError(check_report.refusal(self.source.path, unchecked.causes)) from None
        if failure:
            print(failure, file=sys.stderr)
        return checker

    def _new_tracer(self) -> ScriptTracer:
        return ScriptTracer(self.source.passes, COPY_OF if self.source.cell else None)

    def _refuse_hidden_path(self, doubted: Sequence[str], failure: SourceError | None) -> None:
        """Raise if these gradients may run through a copy from an earlier cell. The cell's own failure comes first."""
        try:
            if self.source.cell:
                refuse_hidden_path(self.source.cell, self.source.path, doubted)
        except SourceError as refusal:
            raise failure or refusal from None

    def _refuse_stale_gradients(self, checker: Checker, failure: SourceError | None) -> None:
        """Raise if a gradient was left out because of a stale forward value, though the others are right."""
        if self.source.cell:
            stale = {name for part in self.source.cell.parts if part.is_stale for name in part.sources}
            left = (checker.labels.name(claim.targets[0]) or "" for claim in checker.passes.without_loss)
            self._refuse_hidden_path([name for name in left if root_name(name) in stale], failure)

    def _trace(self, tracer: ScriptTracer, compiler: Compiler) -> SourceError | None:
        """Run the script under `tracer`. Return how it failed, if it did."""
        start = time.process_time()
        try:
            with use_scope(Scope(tape=tracer.log)):
                execute(self.source, compiler)
        except Enough:
            pass
        except SystemExit as exit:
            tracer.pacer.exited_at = _raised_at(exit)
            if exit.code not in (0, None):
                self.has_ended_late = True
                return SourceError(f"{os.path.basename(self.source.path)} exited early: {exit.code}")
        except Exception as error:
            self.has_ended_late = isinstance(error, BESIDE_THE_PASS)
            if not self.has_ended_late:
                tracer.pacer.drop_unfinished(0)
            return describe_failure(error)
        finally:
            tracer.is_on, tracer.log.seconds = False, time.process_time() - start
        return None

    def _rerun(self, compiler: Compiler) -> None:
        with quietly(self.folder):
            execute(self.source, compiler)

    def _recheck(self, change: Callable[[ast.Module, str], ast.Module]) -> Passes:
        tracer = self._new_tracer()
        tracer.pacer.last_pause = self.tracer.pacer.pauses_that_mattered()
        with quietly(self.folder):
            self._trace(tracer, lambda text, file: tracer.compile(change(ast.parse(text, file), file), file))
        return Passes(tracer.pacer, self.source.loss)


def _raised_at(error: BaseException) -> Place | None:
    """The last of the script's own lines in the traceback of `error`."""
    place, entry = None, error.__traceback__
    while entry:
        if not is_library(frame := entry.tb_frame):
            place = Place(frame.f_code.co_filename, frame.f_code, entry.tb_lasti)
        entry = entry.tb_next
    return place


def walk_of(checker: Checker) -> Walk:
    """The checker's walk, with its finding in place of those of the true pass."""
    with np.errstate(all="ignore"):
        walk, check = checker.walk(), checker.check
    variable = next((x.id for x in walk.full.variables if x.name in check.wrong), walk.full.output)

    def worded(remark: Remark) -> Finding:
        title = remark.kind.replace("_", " ")
        if remark.kind in ("wrong_gradient", "right"):
            title = check_report.headline(check).partition(". ")[0]
        title = title[0].upper() + title[1:].rstrip(".")
        return Finding(remark.kind, variable, remark.file, remark.line, title, check_report.message(check, remark))

    notes = check.notes
    if not check.findings:
        right = Cause("right", {"names": list(check.checked)})
        notes = (Remark("right", None, None, 1, (right,)), *notes)
    return dataclasses.replace(walk, diagnosis=tuple(map(worded, check.findings)), noted=tuple(map(worded, notes)))
