"""Match a place to the expression that the user wrote there."""

from __future__ import annotations

import ast
import functools
import linecache
import warnings

from gradwalk.engine.tracking.locations import Place

Position = tuple[int, int, int | None, int | None]


class SourceFile:
    """A parsed file whose syntax nodes can be looked up by position."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.lines = text.split("\n")
        self.parents: dict[ast.AST, ast.AST] = {}
        self.by_end: dict[tuple[int | None, int | None], list[ast.expr | ast.stmt]] = {}
        try:
            with warnings.catch_warnings(action="ignore"):  # Python has already warned about this file.
                tree = ast.parse(text)
        except SyntaxError:  # The file was edited after it ran.
            return
        for syntax in ast.walk(tree):
            self.parents.update(dict.fromkeys(ast.iter_child_nodes(syntax), syntax))
            if isinstance(syntax, ast.expr | ast.AugAssign | ast.If | ast.While | ast.Assert):
                self.by_end.setdefault((syntax.end_lineno, syntax.end_col_offset), []).append(syntax)

    def find(self, place: Place) -> ast.expr | ast.stmt | None:
        """The expression or statement that the instruction at `place` belongs to."""
        line, end_line, column, end_column = place.position
        if line is None or column is None:
            return None
        # A method call that continues on a new line starts at the method's name, so take the tightest fit.
        around = [s for s in self.by_end.get((end_line, end_column), []) if (s.lineno, s.col_offset) <= (line, column)]
        return max(around, key=lambda syntax: (syntax.lineno, syntax.col_offset), default=None)

    def characters(self, line: int, offset: int) -> int:
        """A column in characters, from one in UTF-8 bytes."""
        return len(self.lines[line - 1].encode()[:offset].decode(errors="ignore"))


def position_of(syntax: ast.expr | ast.stmt) -> Position:
    """The line and column at which `syntax` starts, then those at which it ends."""
    return syntax.lineno, syntax.col_offset, syntax.end_lineno, syntax.end_col_offset


def lines_of(statement: ast.stmt) -> range:
    """The numbers of a statement's lines, with those of its decorators."""
    first = min(x.lineno for x in (statement, *getattr(statement, "decorator_list", ())))
    return range(first, (statement.end_lineno or first) + 1)


def source_file(file: str) -> SourceFile:
    """The file as it is now. It is empty for code that has no file, such as `python -c`."""
    linecache.checkcache(file)
    return _parse("".join(linecache.getlines(file)))


_parse = functools.lru_cache(maxsize=32)(SourceFile)


@functools.lru_cache(maxsize=1024)
def syntax_at(place: Place) -> ast.expr | ast.stmt | None:
    return source_file(place.file).find(place)
