"""Gather a student's work from the cells that have run, as one program that a check can run in another process.

It holds the cell that asks for the check, and each earlier statement that the exercise's names depend on. So a helper
may live in any cell, and experiments that nothing uses are not run again. Unlike script/earlier_cells.py, it
copies no values: each is computed anew.
"""

from __future__ import annotations

import ast
import contextlib
import dataclasses
import symtable
from collections.abc import Collection, Iterable, Iterator, Mapping

from gradwalk.course.story import Task
from gradwalk.engine.tracking.cells import Listing
from gradwalk.engine.tracking.syntax import lines_of
from gradwalk.script.cell_code import parsed, python_of
from gradwalk.script.notebook_file import joined

ALWAYS = "*"  # What `from math import *` assigns cannot be told from its text, so it is always kept.


@dataclasses.dataclass(frozen=True, eq=False)
class TopStatement:
    """A statement at the top level of a cell, and the global names that it touches."""

    cell: str
    lines: range
    assigns: frozenset[str]
    changes: frozenset[str]  # As `table[0] = 1` and `f.defvjp(…)` do.
    reads: frozenset[str]
    reads_later: frozenset[str]  # When its functions are called.


def names_of(tasks: Iterable[Task]) -> set[str]:
    """The names that an exercise asks the student to define."""
    pieces = (code for task in tasks for code in (task.start, task.solution))
    return {name for code in pieces for statement in top_statements("", code) for name in statement.assigns}


def is_untouched(task: Task, tasks: Iterable[Task], text: str) -> bool:
    """Whether a file or a cell has the task's code as it was handed out, and nothing new below takes its place."""
    _, found, below = f"\n{text}\n".partition(f"\n{task.start}\n")
    if not found:
        return False
    names, rows = names_of([task]), below.split("\n")
    given = {row for other in tasks for row in other.start.split("\n")}
    if below.lstrip("\n").startswith((" ", "\t")):  # The last block has grown.
        return False
    later = (x for x in top_statements("", below) if names & (x.assigns | x.changes))
    return all(given.issuperset(rows[x.lines.start - 1 : x.lines.stop - 1]) for x in later)


def modules_of(typed: str) -> Iterator[str]:
    """The names that a cell gives to the modules that it imports."""
    with contextlib.suppress(SyntaxError, ValueError):
        for syntax in ast.walk(parsed(python_of(typed), "cell")):
            if isinstance(syntax, ast.Import):
                yield from (alias.asname or alias.name.partition(".")[0] for alias in syntax.names)


def gather(history: Mapping[str, str], names: set[str], left_out: Collection[str], modules: Collection[str]) -> Listing:
    """The program that defines `names`, and ends with the last cell of `history`, which has each one's text by name.

    A statement that reads a name in `left_out` is dropped. A call such as `np.sum(x)` does not change one of `modules`.
    """
    last = list(history)[-1]
    statements = [
        x for cell, text in history.items() for x in top_statements(cell, text) if x.reads.isdisjoint(left_out)
    ]
    end = len(statements)
    waiting = [(at, end) for at, x in enumerate(statements) if x.cell == last or ALWAYS in x.assigns]
    waiting += [(at, end) for name in names for at in _makers(statements, name, end, modules)]
    seen = set()
    while waiting:  # Each is the place of a statement that is needed, and the place at which it is used.
        if (need := waiting.pop()) not in seen:
            seen.add(need)
            at, used_at = need
            wanted = [(name, at) for name in statements[at].reads]
            wanted += [(name, before) for name in statements[at].reads_later for before in (used_at, end)]
            waiting += [(x, before) for name, before in wanted for x in _makers(statements, name, before, modules)]
    kept = [statements[at] for at in sorted({at for at, _ in seen})]
    cells = {x.cell: history[x.cell] for x in kept}
    code = {cell: python_of(text).split("\n") for cell, text in cells.items()}
    places = dict.fromkeys((x.cell, line) for x in kept for line in x.lines)  # Two statements may share a line.
    return joined([(code[cell][line - 1], (cell, line)) for cell, line in places], cells)


def _makers(statements: list[TopStatement], name: str, before: int, modules: Collection[str]) -> Iterator[int]:
    """The places of the statements that gave a name the value that it has at this place."""
    for at in reversed(range(before)):
        if name in statements[at].assigns:
            yield at
            return
        if name in statements[at].changes and name not in modules:
            yield at


def top_statements(cell: str, typed: str) -> Iterator[TopStatement]:
    """The statements of a cell or a file, in order."""
    with contextlib.suppress(SyntaxError, ValueError):  # Such a cell did not run.
        for syntax in parsed(python_of(typed), cell).body:
            table = symtable.symtable(ast.unparse(syntax), cell, "exec")
            assigns = {x.get_name() for x in table.get_symbols() if x.is_assigned() or x.is_imported()}
            reads = {x.get_name() for x in table.get_symbols() if x.is_referenced()}
            if not isinstance(syntax, ast.FunctionDef):  # A comprehension or a class runs its inside at once.
                reads.update(_read_inside(table))
            if isinstance(syntax, ast.AugAssign | ast.Delete | ast.If):  # These need the earlier value, or may keep it.
                reads |= assigns
            if isinstance(syntax, ast.ImportFrom) and syntax.names[0].name == ALWAYS:
                assigns.add(ALWAYS)
            lines = lines_of(syntax)
            yield TopStatement(cell, lines, *map(frozenset, (assigns, _changed(syntax), reads, _read_inside(table))))


def _read_inside(table: symtable.SymbolTable) -> Iterator[str]:
    for inner in table.get_children():
        yield from (symbol.get_name() for symbol in inner.get_symbols() if symbol.is_global())
        yield from _read_inside(inner)


def _changed(syntax: ast.AST) -> Iterator[str]:
    """The names that a statement stores into, or calls a method of for its effect."""
    match syntax:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return
        case (
            ast.Subscript(owner, ctx=ast.Store())
            | ast.Attribute(owner, ctx=ast.Store())
            | ast.Expr(ast.Call(ast.Attribute(owner)))
        ):
            while isinstance(owner, ast.Subscript | ast.Attribute):
                owner = owner.value
            yield from [owner.id] if isinstance(owner, ast.Name) else []
    for part in ast.iter_child_nodes(syntax):
        yield from _changed(part)
