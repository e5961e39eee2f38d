"""Find the first wrong line when the right answer is known, as in a lesson's task."""

from __future__ import annotations

import ast
import contextlib
import copy
import functools
import math
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from gradwalk.by_hand.claims import Claim, inputs_of
from gradwalk.by_hand.edits import CodeEdit, EditLister
from gradwalk.by_hand.losses import Loss, LossFinder
from gradwalk.by_hand.probe import edited
from gradwalk.by_hand.repairs import OFFSETTING
from gradwalk.by_hand.statements import SourceStatement, statement_at
from gradwalk.by_hand.suspects import Suspects
from gradwalk.by_hand.truth import Truth
from gradwalk.by_hand.verdict import Judgement
from gradwalk.engine import pytrees
from gradwalk.engine.core.node import Node, ancestors
from gradwalk.engine.tracing.rewriting import Compiler
from gradwalk.engine.tracking.tape import Query
from gradwalk.frontends.plain.log import Log
from gradwalk.frontends.plain.pacing import Enough

MOST_TRIALS, MOST_SECONDS = 250, 4


class Exercise(NamedTuple):
    """What is known beside the right answer."""

    start: str  # The code that was handed out.
    accepted: Sequence[Node]  # The values that the check found right before it failed.
    load: Callable[[Compiler], ModuleType]  # Runs the student's code again, compiled by this.
    progress: Callable[[Any], float]  # How many values the check accepts from that module. Infinite if it passes.


def first_wrong(
    log: Log, given: Node, right: np.ndarray, queries: list[Query], exercise: Exercise
) -> list[SourceStatement]:
    """The statement to blame for `given`, which should be `right`. Several, or none, if that cannot be told.

    Every line is compared with the true pass that holds `right`: one of `queries`, or that of a loss in the log.
    """
    if not given.inputs or not given.place:
        return []
    claim = Claim([], [given], given.place, given.serial)
    for loss, inputs in _passes(log, claim, queries):
        truth = Truth(loss, inputs, set(ancestors([loss.node], inputs_of)))
        truth.start = 0  # The student's code may have run first.
        for node, gradient in truth.gradients.items():
            if gradient.shape == right.shape and np.any(right) and np.allclose(gradient, right, 1e-6, 0):
                claim.targets = [node]
                judgement = Judgement(log, [claim], truth, is_strict=True)
                if not judgement.wrong:
                    return []
                return _narrowed(Suspects(judgement, exercise.start, exercise.accepted), exercise)
    statements = {statement_at(node.place) for node in ancestors([given], inputs_of) if node.inputs}
    return list(filter(None, statements)) if len(statements) == 1 else []


def _passes(log: Log, claim: Claim, queries: list[Query]) -> Iterator[tuple[Loss, list[Node]]]:
    yield from ((Loss("computed", x.output, "", None), list[Node](x.arguments)) for x in queries if x.arguments)
    claim.targets = inputs = [x for x, given in log.names.items() if given and x.requires_grad and not x.inputs]
    yield from ((loss, inputs) for loss in (LossFinder(log, [claim]).losses() if inputs else ()))


def _narrowed(suspects: Suspects, exercise: Exercise) -> list[SourceStatement]:
    """The only statement in doubt, or that of the likeliest edit that mends the answer, or else all in doubt."""
    edit = _repair(suspects, exercise) if len(suspects.doubtful) > 1 else None
    if edit is None:
        return suspects.doubtful
    match edit.statement.syntax:
        case ast.Assign([ast.Tuple()], ast.Attribute(attr="shape") | ast.Subscript(ast.Attribute(attr="shape"))):
            return suspects.with_readers(edit.statement)  # After `n, d = x.shape`, they may have taken `n` for `d`.
    # An added factor or term may only make up for a mistake in what the statement reads.
    may_offset = edit.mistake in (*OFFSETTING, "missing_share", "missing_term")
    return suspects.behind(edit.statement) if may_offset else [edit.statement]


def _repair(suspects: Suspects, exercise: Exercise) -> CodeEdit | None:
    """An edit with which the check passes. There may be a second mistake, so else the one that gets furthest."""
    (reading,), best = suspects.judgement.wrong, None
    limited = functools.partial(_until, time.process_time() + MOST_SECONDS, suspects.doubtful[0].file)
    with contextlib.suppress(Enough):
        with limited():
            calls = _Calls(exercise.load(_compiler(None)), reading.claim.nodes[0].value)
            furthest = exercise.progress(calls)
        for edit in _edits(suspects)[:MOST_TRIALS]:
            with contextlib.suppress(Exception, SystemExit), limited():
                work = exercise.load(_compiler(edit))
                if calls.may_give(work, reading.true) and (progress := exercise.progress(work)) > furthest:
                    best, furthest = edit, progress
            if furthest == math.inf:
                break
    return best


class _Calls:
    """Stands in for the student's module, and notes the call that returns `wrong`. That is quicker than the check."""

    def __init__(self, work: ModuleType, wrong: Any) -> None:
        self._work, self._wrong = work, wrong
        self._call: tuple[str, tuple, dict] | None = None

    def __getattr__(self, name: str) -> Any:
        function = getattr(self._work, name)

        def noted(*args: Any, **kwargs: Any) -> Any:
            call, result = copy.deepcopy((name, args, kwargs)), function(*args, **kwargs)
            self._call = call if _holds(result, self._wrong) else self._call
            return result

        return noted if isinstance(function, FunctionType) and not self._call else function

    def may_give(self, work: ModuleType, right: np.ndarray) -> bool:
        if self._call is None:
            return True
        name, args, kwargs = copy.deepcopy(self._call)
        return _holds(getattr(work, name)(*args, **kwargs), right)


def _holds(result: Any, value: Any) -> bool:
    arrays = (x for x in pytrees.leaves(result) if isinstance(x, float | np.ndarray | np.floating))
    return any(np.shape(x) == np.shape(value) and np.allclose(x, value, 1e-3) for x in arrays)


def _edits(suspects: Suspects) -> list[CodeEdit]:
    """The edits of each statement that is involved, the likeliest first."""
    log, (reading,), edits = suspects.log, suspects.judgement.wrong, list[CodeEdit]()
    for statement in suspects.involved:
        shapes = {x.node.shape for x in log.assignments if statement_at(x.place) is statement} or {reading.true.shape}
        extra = (statement not in suspects.doubtful) * 1.5 + (statement is not suspects.statement) * 0.3
        lister = EditLister(statement, log, shapes, list(reading.factors.values()))
        edits += [edit._replace(cost=edit.cost + extra) for edit in lister.edits()]
    return sorted(edits, key=lambda edit: edit.cost)


def _compiler(edit: CodeEdit | None) -> Compiler:
    def compiled(source: bytes, file: str) -> CodeType:
        tree = ast.parse(source, file)
        return compile(edited(edit, tree, file) if edit else tree, file, "exec", dont_inherit=True)

    return compiled


@contextlib.contextmanager
def _until(deadline: float, file: str) -> Iterator[None]:
    """Stop the code of `file` at the deadline. An edit may keep a loop from ending."""

    def watch(frame: FrameType, event: str, argument: Any) -> Any:
        if frame.f_code.co_filename != file:
            return None
        if time.process_time() > deadline:
            raise Enough
        return watch

    usual = sys.gettrace()
    sys.settrace(watch)
    try:
        yield
    finally:
        sys.settrace(usual)
