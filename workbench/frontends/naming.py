"""Read names, expressions and spans from the user's source."""

from __future__ import annotations

import ast
import functools
import traceback
from collections.abc import Iterator
from typing import Any, NamedTuple

from gradwalk.engine.tracking.cells import written_at, written_texts
from gradwalk.engine.tracking.locations import Place, is_library
from gradwalk.engine.tracking.names import LOOPS
from gradwalk.engine.tracking.syntax import SourceFile, source_file, syntax_at
from gradwalk.model.parts import Span

CONTAINERS = (ast.List, ast.Tuple, ast.Dict)
EACH = "[#]"  # In the name of something made by a comprehension, stands for its position.


class Fork(NamedTuple):
    """One choice on the way into a function's body: which arm of a statement, and which statement of that arm."""

    arm: int  # Two arms of one `if` never both run. The condition is arm -1.
    start: tuple[int, int] = (0, 0)  # Of the statement.
    leaves: bool = False  # The arm ends in `continue` or `return`.


class SourceInfo(NamedTuple):
    """What the source says at one place."""

    span: Span
    expression: str | None = None
    name: str | None = None
    unpacked: tuple[str, ...] = ()  # In `a, b = np.split(x, 2)`, the names of the parts.
    operands: tuple[str, ...] = ()
    is_returned: bool = False
    is_builtin_sum: bool = False
    is_item: bool = False  # It runs once for each item of a comprehension, or of what is unpacked.
    loops: tuple[Span, ...] = ()  # The loops around it in its function, outermost first.
    route: tuple[Fork, ...] = ()  # The way from the start of its function to here.


class SourceReader:
    """Reads each file once, and each place once."""

    def __init__(self) -> None:
        self.files: dict[str, SourceFile] = {}
        self._read: dict[tuple[int, int], tuple[SourceInfo, Place]] = {}  # The place keeps its code's id in use.

    def at(self, place: Place) -> SourceInfo:
        key = id(place.code), place.offset
        if key not in self._read:
            if place.file not in self.files:
                self.files[place.file] = source_file(place.file)
            self._read[key] = _read(self.files[place.file], place), place
        return self._read[key][0]

    @property
    def sources(self) -> dict[str, str]:
        texts = (written_texts(file, source.text) for file, source in self.files.items() if source.text)
        return {name: text for found in texts for name, text in found.items()}

    def outermost(self, place: Place) -> SourceInfo:
        """Where the result ends up: here, or where the function that returns it was called."""
        while self.at(place).is_returned and place.caller:
            place = place.caller
        return self.at(place)


def asker_at(place: Place) -> str | None:
    """The `x` of `x.requires_grad_()` or `x.requires_grad = True`."""
    syntax = syntax_at(place)
    match getattr(syntax, "func", syntax):
        case ast.Attribute(ast.Name() | ast.Attribute() as tensor, "requires_grad" | "requires_grad_"):
            return ast.unparse(tensor)
    return None


def users_names() -> Iterator[tuple[str, Any]]:
    """Each name that the user's running code can see, with its value. Those of the innermost function come first."""
    for frame, _ in traceback.walk_stack(None):
        if not is_library(frame):
            yield from [*frame.f_locals.items(), *frame.f_globals.items()]


def name_of(item: object) -> str | None:
    """What the user's running code calls something that was made before recording began."""
    return next((name for name, x in users_names() if x is item and name != "self" and name[0] != "_"), None)


def _read(source: SourceFile, place: Place) -> SourceInfo:
    syntax = source.find(place)
    if syntax is None:
        return SourceInfo(written_span(place.file, place.line, 0, place.line, 0))
    span_of = functools.partial(_span, source, place.file)
    around = [syntax]
    while (parent := source.parents.get(around[-1])) and not isinstance(parent, ast.FunctionDef | ast.Lambda):
        around.append(parent)  # type: ignore[arg-type]
    loops = tuple(span_of(outer) for outer in reversed(around[1:]) if isinstance(outer, LOOPS))
    info = SourceInfo(span_of(syntax), loops=loops, route=_route(source, syntax))
    if isinstance(syntax, ast.If | ast.While | ast.Assert):
        return info._replace(span=span_of(syntax.test))
    if isinstance(getattr(syntax, "ctx", None), ast.Store):
        if isinstance(syntax, ast.Subscript):
            return info._replace(expression=f"{_text(syntax)} = …", name=_base_name(syntax))
        return info._replace(unpacked=tuple(map(_text, getattr(syntax, "elts", ()))), is_item=True)
    if isinstance(syntax, ast.AugAssign):
        operands = _text(syntax.target), _text(syntax.value)
        return info._replace(expression=_text(syntax), name=_base_name(syntax.target), operands=operands)

    parent = source.parents.get(syntax)
    target = _target(source, syntax)
    return info._replace(
        expression=_text(syntax),
        name=target if isinstance(target, str) else None,
        unpacked=target if isinstance(target, tuple) else (),
        operands=tuple(map(_text, _operands(syntax))),
        is_returned=isinstance(parent, ast.Return | ast.Lambda),
        is_builtin_sum=isinstance(syntax, ast.Call) and _text(syntax.func) == "sum",
        is_item=isinstance(parent, ast.ListComp | ast.GeneratorExp),
    )


def _route(source: SourceFile, syntax: ast.AST) -> tuple[Fork, ...]:
    forks = []
    while (parent := source.parents.get(syntax)) and not isinstance(syntax, ast.FunctionDef | ast.Lambda):
        if isinstance(parent, ast.IfExp):
            forks.append(Fork([parent.test, parent.body, parent.orelse].index(syntax) - 1))  # type: ignore[arg-type]
        elif isinstance(parent, ast.Match) and isinstance(syntax, ast.match_case):
            forks.append(Fork(parent.cases.index(syntax)))
        elif isinstance(syntax, ast.stmt):
            block = next(field for _, field in ast.iter_fields(parent) if isinstance(field, list) and syntax in field)
            leaves = isinstance(parent, ast.If | ast.match_case) and isinstance(block[-1], ast.Continue | ast.Return)
            is_else = isinstance(parent, ast.If) and block is parent.orelse
            forks.append(Fork(is_else, (syntax.lineno, syntax.col_offset), leaves))
        elif isinstance(parent, ast.If | ast.While | ast.For | ast.With | ast.Match):
            forks.append(Fork(-1))
        syntax = parent
    return tuple(reversed(forks))


def can_follow(first: SourceInfo, second: SourceInfo) -> bool:
    """Whether `second` can run after `first`, in the same function, with no loop going round in between."""
    for depth, (one, other) in enumerate(zip(first.route, second.route, strict=False)):
        if one[:2] != other[:2]:
            has_left = any(fork.leaves for fork in first.route[depth + 1 :])
            return one.arm < 0 or (one.arm == other.arm and one.start < other.start and not has_left)
    return True


def _span(source: SourceFile, file: str, syntax: ast.expr | ast.stmt) -> Span:
    end_line = syntax.end_lineno or syntax.lineno
    start, end = (
        source.characters(syntax.lineno, syntax.col_offset),
        source.characters(end_line, syntax.end_col_offset or 0),
    )
    return written_span(file, syntax.lineno, start, end_line, end)


def written_span(file: str, line: int, column: int, end_line: int, end_column: int) -> Span:
    """A piece of compiled code as the user knows it: in a notebook, a piece of a cell."""
    file, first = written_at(file, line)
    return Span(file, first, column, first + end_line - line, end_column)


def _text(syntax: ast.AST) -> str:
    try:
        return ast.unparse(syntax)
    except RecursionError:  # One expression with hundreds of terms.
        return "…"


def _base_name(target: ast.expr) -> str:
    """The name that an assignment to `target` changes: `y[0] = v` makes a new node for all of `y`."""
    while isinstance(target, ast.Subscript) and not isinstance(getattr(target.slice, "value", None), str):
        target = target.value
    return _text(target)


def _target(source: SourceFile, syntax: ast.AST) -> str | tuple[str, ...] | None:
    """What `syntax` is assigned to: `w`, `self.w`, `params['w']` inside a dict display, or a tuple of names."""
    parent = source.parents.get(syntax)
    if isinstance(parent, ast.Assign | ast.AnnAssign | ast.NamedExpr) and parent.value is syntax:
        target = parent.targets[0] if isinstance(parent, ast.Assign) else parent.target
        if isinstance(target, ast.Subscript) and not isinstance(getattr(target.slice, "value", None), str):
            return None
        return tuple(map(_text, target.elts)) if isinstance(target, ast.Tuple | ast.List) else _text(target)
    if isinstance(parent, ast.IfExp) and parent.test is not syntax:
        return _target(source, parent)
    if isinstance(parent, ast.keyword) and isinstance(call := source.parents[parent], ast.Call):
        whole = _target(source, call) if _text(call.func) == "dict" else None
        return f"{whole}[{parent.arg!r}]" if isinstance(whole, str) else None
    if not isinstance(parent, (*CONTAINERS, ast.ListComp, ast.GeneratorExp)):
        return None
    whole = _target(source, parent)
    if isinstance(parent, ast.ListComp | ast.GeneratorExp):
        return whole + EACH if isinstance(whole, str) else whole
    items = parent.values if isinstance(parent, ast.Dict) else parent.elts
    if whole is None or syntax not in items:
        return None
    position = items.index(syntax)
    if isinstance(whole, tuple):
        return whole[position] if len(whole) == len(items) else None
    key = parent.keys[position] if isinstance(parent, ast.Dict) else None
    return f"{whole}[{_text(key) if key else position}]"


def _operands(syntax: ast.AST) -> list[ast.expr]:
    if isinstance(syntax, ast.BinOp):
        return [syntax.left, syntax.right]
    if isinstance(syntax, ast.Compare):
        return [syntax.left, *syntax.comparators]
    if isinstance(syntax, ast.Subscript):
        return [syntax.value, *(syntax.slice.elts if isinstance(syntax.slice, ast.Tuple) else [syntax.slice])]
    return syntax.args if isinstance(syntax, ast.Call) else []
