"""Run the script untraced with one edit, only until it has made one claim that was wrong, and see if that is right."""

from __future__ import annotations

import ast
import contextlib
import copy
import time
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any

import numpy as np

from gradwalk.by_hand.blame import Blame
from gradwalk.by_hand.edits import CodeEdit
from gradwalk.by_hand.statements import SourceStatement, is_plain_move, statement_at
from gradwalk.by_hand.verdict import fit
from gradwalk.engine import pytrees
from gradwalk.engine.core.node import ancestors
from gradwalk.engine.tracing.rewriting import Compiler, hook, with_tracer
from gradwalk.frontends.plain.pacing import Enough


class Probe:
    """Watches the statement that makes the earliest wrong claim."""

    def __init__(self, blame: Blame, run: Callable[[Compiler], None]) -> None:
        judgement, log, self.run = blame.judgement, blame.log, run
        reading = min(judgement.wrong, key=lambda x: (not np.any(x.true), x.true.size == 1, x.shown.serial))
        self.reading = reading
        update, assigned = reading.claim.update, {x.node: x for x in log.assignments[::-1]}
        versions = [reading.shown, *(reading.versions[::-1] if reading.has_optimiser else ())]
        fitting = (assigned[x] for x in versions if x in assigned and x.shape == reading.shown.shape)
        own = None if update and update.parts and reading.shown.size != reading.true.size else next(fitting, None)
        if own:  # In `db = dz`, a repair changes db and leaves dz as it was.
            later = (x for x in log.assignments[::-1] if x.node is own.node and log.is_gradient(x.node))
            own = next(
                (x for x in later if x.serial < reading.claim.serial and is_plain_move(statement_at(x.place))), own
            )
        self.is_update = own is None
        writes = [x for x in log.updates for _ in range(max(len(x.parts), 1))]  # Each part was one turn of a loop.
        last, events = (own, log.assignments) if own else (reading.claim, writes)
        self.turns = sum(x.serial <= last.serial and x.place[:3] == last.place[:3] for x in events)
        self.statement = statement_at(last.place)
        self.level = "step" if self.is_update else "named"
        factors = [x.factors[self.level] for x in judgement.right if self.level in x.factors]
        self.factor = factors[0] if factors and judgement.level in (self.level, "without rate") else None
        # After `w = 0` the first pass is not seen. An edit changes that too, and so the gradients of the next.
        earlier = ancestors(judgement.truth.roots, lambda node: node.inputs)
        self.can_tell = not any(node.inputs and log.is_gradient(node) for node in earlier)
        self._usual = blame.log.seconds  # What a run takes that gets as far as the claim.
        self._trees: dict[str, ast.Module] = {}
        self._left, self._is_right, self._deadline = 0, False, 0.0

    def passes(self, edit: CodeEdit, text: str) -> bool:
        """Whether the claim looks right with this edit, whose statement becomes `text`."""
        self._left = self.turns * (2 if edit.move or isinstance(edit.statement.syntax, ast.For) else 1)
        start = time.process_time()  # An edit may keep a `while` from ending.
        self._is_right, self._deadline = False, start + max(0.2, 5 * self._usual)

        def compiled(source: bytes, file: str) -> CodeType:
            if file not in self._trees:
                self._trees[file] = self._watched(ast.parse(source, file), file)
            tree = self._trees[file]
            if file != edit.statement.file:
                return with_tracer(compile(tree, file, "exec", dont_inherit=True), self)
            tree = copy.deepcopy(tree) if edit.move else tree  # Any other edit changes one block, and is undone.
            block = _find(tree, edit.statement)[0]
            original = list(block)
            try:
                _make(edit, text, tree)
                return with_tracer(compile(tree, file, "exec", dont_inherit=True), self)
            finally:
                block[:] = original

        with contextlib.suppress(Exception, SystemExit, Enough), np.errstate(all="ignore"):
            self.run(compiled)
        if not self._left:
            self._usual = time.process_time() - start
        return self._is_right

    def _watched(self, tree: ast.Module, file: str) -> ast.Module:
        """`tree` with calls of `see` and `turn`."""
        for loop in [x for x in ast.walk(tree) if isinstance(x, ast.While)]:
            loop.body.insert(0, ast.copy_location(ast.Expr(hook(loop.test, "turn")), loop.test))
        if self.statement and file == self.statement.file:
            block, at = _find(tree, self.statement)
            if not isinstance(statement := block[at], ast.Return):
                seen = ast.parse(f"[{', '.join(map(ast.unparse, _targets(statement)))}]", mode="eval").body
                block.insert(at + 1, ast.copy_location(ast.Expr(hook(seen, "see", seen)), seen))
            else:
                function = next(x for x in ast.walk(tree) if _is_at(x, _function_of(self.statement)))
                function.decorator_list.append(hook(function, "decorator"))  # type: ignore[attr-defined, arg-type]
        return ast.fix_missing_locations(tree)

    # The hooks

    def turn(self) -> None:
        if time.process_time() > self._deadline:
            raise Enough

    def decorator(self) -> Callable[..., Any]:
        return lambda function: lambda *args, **kwargs: self.see(function(*args, **kwargs))

    def see(self, value: Any) -> Any:
        true, before = self.reading.true, self.reading.target.value
        for leaf in pytrees.leaves(value)[:200]:
            if isinstance(leaf, float | np.ndarray | np.floating) and np.size(leaf) == true.size:
                self._is_right |= self._fits(before - np.reshape(leaf, true.shape) if self.is_update else leaf)
        self._left -= 1
        if self._is_right or self._left <= 0:
            raise Enough
        return value

    def _fits(self, value: Any) -> bool:
        true, update = self.reading.true, self.reading.claim.update
        if not np.any(true):
            return not np.any(value)
        found = fit(value, np.where(value != 0, true, 0) if self.is_update and update and update.parts else true)
        if self.factor is not None:
            return found.error < 1e-3 and bool(np.isclose(found.factor, self.factor, 1e-3, 0))
        has_changed = not np.isclose(found.factor, self.reading.factors.get(self.level, 0), 1e-6, 0)
        is_round = true.size > 1 or _is_usual(found.factor)
        return found.error < 1e-3 and has_changed and bool(is_round)


def _is_usual(factor: float) -> bool:
    """Whether a factor may be a round rate over a count. Any two single numbers are in some proportion."""
    return any(np.isclose(float(f"{factor * count:.2g}"), factor * count, 1e-7, 0) for count in range(1, 40))


def edited(edit: CodeEdit, tree: ast.Module, file: str) -> ast.Module:
    """Make the edit in `tree`. Its new parts all stand at the position of the old statement."""
    if file == edit.statement.file:
        new = _make(edit, edit.text, tree)
        if edit.move:
            return tree
        own = [new.target, new.iter] if isinstance(new, ast.For) else [new]
        for part in (part for root in own for part in ast.walk(root)):
            ast.copy_location(part, getattr(edit.statement.syntax, "iter", edit.statement.syntax))
    return tree


def _make(edit: CodeEdit, text: str, tree: ast.Module) -> ast.stmt:
    """Put the statement `text` into `tree` in place of the old one, or move that. Return what was put in."""
    block, at = _find(tree, edit.statement)
    old = block.pop(at)
    new: Any = old if edit.move else ast.parse(f"{text} pass" if isinstance(old, ast.For) else text).body[0]
    if isinstance(old, ast.For):
        new.body, new.orelse = old.body, old.orelse
    if edit.move:
        way, other = edit.move
        block, at = _find(tree, other)
        if way == "into":
            block = block[at].body  # type: ignore[attr-defined]
            at = len(block)
        elif way == "out_of":
            at += 1
    block.insert(at, ast.copy_location(new, old))
    return new


def _targets(statement: ast.stmt) -> Iterator[ast.expr]:
    """What a statement writes to: its target, and each list or array that this is a part of."""
    target = getattr(statement, "targets", [getattr(statement, "target", None)])[0]
    if isinstance(statement, ast.Expr) and isinstance(call := statement.value, ast.Call):
        if isinstance(call.func, ast.Name) and call.func.id == "setattr":
            target = ast.Call(ast.Name("getattr"), call.args[:2], [])
        else:
            target = next((x.value for x in call.keywords if x.arg == "out"), call.args[0] if call.args else None)
    while target:
        yield target
        target = target.value if isinstance(target, ast.Subscript) else None


def _function_of(statement: SourceStatement) -> ast.AST:
    return next(x for x in statement.around if isinstance(x, ast.FunctionDef))


def _is_at(syntax: ast.AST, other: Any) -> bool:
    return type(syntax) is type(other) and (syntax.lineno, syntax.col_offset) == (other.lineno, other.col_offset)  # type: ignore[attr-defined]


def _find(tree: ast.AST, statement: SourceStatement) -> tuple[list[ast.stmt], int]:
    """The block of `tree` that holds the statement at this position, and its index there."""
    for name in "body", "orelse", "finalbody", "handlers", "cases":
        for at, part in enumerate(block := getattr(tree, name, [])):
            if _is_at(part, statement.syntax):
                return block, at
            if getattr(part, "lineno", 0) <= statement.line <= getattr(part, "end_lineno", statement.line):
                with contextlib.suppress(LookupError):
                    return _find(part, statement)
    raise LookupError(statement.line)
