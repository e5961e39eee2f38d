"""Which statement of a running notebook made each name, and from which other names."""

from __future__ import annotations

import ast
import contextlib
import dis
import inspect
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from gradwalk.engine.tracing.rewriting import nested_code
from gradwalk.engine.tracking.cells import written_at
from gradwalk.engine.tracking.syntax import lines_of
from gradwalk.script.cell_code import parsed, python_of
from gradwalk.script.source import Row

DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef


class CellStatement(NamedTuple):
    """A statement at the top level of a cell."""

    syntax: ast.stmt
    rows: list[Row]
    binds: dict[str, tuple[str, int]]  # Each name that it assigns, with the cell and the line.
    fills: set[str]  # The names of the lists, dicts and arrays that it puts something into.


class CellHistory:
    """The cells that have run, by name and in order, and the names that they have left."""

    def __init__(self, cells: Mapping[str, str], namespace: Mapping[str, Any]) -> None:
        self.namespace = namespace
        self.statements = [x for cell, typed in cells.items() for x in statements_of(cell, typed)]
        self.makers = {name: statement for statement in self.statements for name in statement.binds}
        self._writers = {name: x for x in self.statements for name in (*x.binds, *x.fills)}

    def home_of(self, function: Any) -> CellStatement | None:
        """The statement that holds the code of a function from a cell."""
        if not (isinstance(function, FunctionType) and is_from_cell(function := inspect.unwrap(function))):
            return None
        start = written_at(function.__code__.co_filename, function.__code__.co_firstlineno)
        return next((x for x in self.statements if any(origin == start for _, origin in x.rows)), None)

    def read_by(self, statement: CellStatement) -> set[str]:
        """The names that a statement reads, itself or through the cells' functions."""
        at_once, later = names_read([statement.syntax])
        found, waiting = set(), [*at_once, *later]
        while waiting:
            if (name := waiting.pop()) in self.namespace and name not in found:
                found.add(name)
                if isinstance(value := self.namespace[name], FunctionType) and is_from_cell(value):
                    waiting += _loaded(nested_code(value.__code__), "LOAD_GLOBAL")
        return found

    def sources_of(self, name: str) -> set[str]:
        """All the names that a value was computed from. One that is updated, as by `W -= step`, is a start."""
        found: set[str] = set()
        waiting = [name]
        while waiting:
            if writer := self._writers.get(current := waiting.pop()):
                read = self.read_by(writer)
                new = set() if current in read and current in writer.binds else read - found
                found |= new
                waiting += new
        return found - {name}


def is_from_cell(x: Any) -> bool:
    """Whether `x` is a function or a class that a cell defined, with or without a decorator."""
    is_code = isinstance(x, FunctionType | type) or (callable(x) and "__wrapped__" in getattr(x, "__dict__", ()))
    return is_code and x.__module__ == "__main__" and hasattr(x, "__qualname__")


def statements_of(cell: str, typed: str) -> Iterator[CellStatement]:
    code = python_of(typed)
    lines = code.split("\n")
    with contextlib.suppress(SyntaxError, ValueError):  # The cell did not run.
        for syntax in parsed(code, cell).body:
            rows = [(lines[number - 1], (cell, number)) for number in lines_of(syntax)]
            binds = {name: (cell, line) for name, line in _bound(syntax)}
            yield CellStatement(syntax, rows, binds, set() if isinstance(syntax, DEFINITIONS) else {*_filled(syntax)})


def _bound(syntax: ast.AST) -> Iterator[tuple[str, int]]:
    """Each global name that a statement assigns, with the line."""
    if isinstance(syntax, DEFINITIONS):
        yield syntax.name, syntax.lineno
    elif isinstance(syntax, ast.alias):
        yield syntax.asname or syntax.name.partition(".")[0], syntax.lineno
    elif isinstance(syntax, ast.Name) and isinstance(syntax.ctx, ast.Store):
        yield syntax.id, syntax.lineno
    elif not isinstance(syntax, ast.comprehension | ast.Lambda):
        for part in ast.iter_child_nodes(syntax):
            yield from _bound(part)


def _filled(statement: ast.stmt) -> Iterator[str]:
    for syntax in ast.walk(statement):
        match syntax:
            case ast.Assign([ast.Subscript(ast.Name(name))]) | ast.Call(ast.Attribute(ast.Name(name), "append")):
                yield name


def names_read(statements: list[ast.stmt]) -> tuple[list[str], list[str]]:
    """The global names that this code reads before it is sure to have assigned them, and those its functions read."""
    module = ast.Module(statements, [])
    top, *inner = nested_code(compile(module, "<cell>", "exec", dont_inherit=True))
    choices = [x for x in ast.walk(module) if isinstance(x, ast.If | ast.Try)]
    unsure = {line for x in choices for line in range(x.lineno, (x.end_lineno or 0) + 1)}
    assigned, at_once = set(), []
    for step in dis.get_instructions(top):
        if step.opname in ("STORE_NAME", "STORE_GLOBAL") and step.positions and step.positions.lineno not in unsure:
            assigned.add(step.argval)
        elif step.opname in ("LOAD_NAME", "LOAD_GLOBAL", "DELETE_NAME") and step.argval not in assigned:
            at_once.append(step.argval)
    return at_once + _loaded(inner, "LOAD_NAME"), _loaded(inner, "LOAD_GLOBAL")  # A class's body runs at once.


def _loaded(codes: list[CodeType], instruction: str) -> list[str]:
    return [step.argval for code in codes for step in dis.get_instructions(code) if step.opname == instruction]
