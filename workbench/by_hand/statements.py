"""The statements of the script, and which of them a place lies in."""

from __future__ import annotations

import ast
import dataclasses
import functools

from gradwalk.engine.tracking.cells import written_at
from gradwalk.engine.tracking.locations import Place
from gradwalk.engine.tracking.syntax import SourceFile, source_file
from gradwalk.frontends.naming import written_span
from gradwalk.model import Span
from gradwalk.model.history import SourceLine


@dataclasses.dataclass(frozen=True, eq=False)
class SourceStatement:
    """One statement of the script. `statement_of` gives one object for each, so `is` compares them."""

    file: str
    syntax: ast.stmt
    source: SourceFile

    @property
    def line(self) -> int:
        return self.syntax.lineno

    @property
    def end_line(self) -> int:
        """Its last line. Of a loop, that of its header."""
        return getattr(self.syntax, "iter", self.syntax).end_lineno or self.line

    def written(self, line: int | None = None) -> SourceLine:
        """Its first line, or another of its file, as the user knows it: in a notebook, as a line of a cell."""
        return SourceLine(*written_at(self.file, line or self.line))

    @property
    def text(self) -> str:
        """The statement on one line. Of a loop, only its header."""
        return text_of(self.syntax, self.source.text)

    @property
    def span(self) -> Span:
        syntax, characters = self.syntax, self.source.characters
        last = getattr(syntax, "iter", syntax)
        start, end = characters(self.line, syntax.col_offset), characters(self.end_line, last.end_col_offset or 0)
        return written_span(self.file, self.line, start, self.end_line, end)

    @property
    def around(self) -> list[ast.AST]:
        """What the statement lies in, innermost first."""
        found: list[ast.AST] = [self.syntax]
        while parent := self.source.parents.get(found[-1]):
            found.append(parent)
        return found[1:]

    @property
    def definitions(self) -> list[SourceStatement]:
        """The earlier statements of its function that assign a name which it reads."""
        read = {x.id for x in ast.walk(self.syntax) if isinstance(x, ast.Name)}
        function = next((x for x in self.around if isinstance(x, ast.FunctionDef)), None)
        if function is None:
            return []
        earlier = (x for x in ast.walk(function) if isinstance(x, ast.Assign) and x.lineno < self.line)
        return [statement_of(self.file, x) for x in earlier if getattr(x.targets[0], "id", None) in read]

    @property
    def loops(self) -> list[SourceStatement]:
        return [statement_of(self.file, x) for x in self.around if isinstance(x, ast.For)]


def is_plain_move(statement: SourceStatement | None) -> bool:
    """Whether it only gives a value another name, as `db = dz` does."""
    syntax = statement and statement.syntax
    return isinstance(syntax, ast.Assign) and isinstance(syntax.value, ast.Name)


def text_of(syntax: ast.stmt, source: str = "") -> str:
    if hasattr(syntax, "body"):
        return ast.unparse(syntax).partition("\n")[0]
    written = ast.get_source_segment(source, syntax) if source and syntax.lineno == syntax.end_lineno else None
    return written or ast.unparse(syntax)


@functools.cache
def statement_of(file: str, syntax: ast.stmt) -> SourceStatement:
    return SourceStatement(file, syntax, _source(file))


_source = functools.cache(source_file)


def statement_at(place: Place | None) -> SourceStatement | None:
    return place and _statement_at(place.file, *place.position)


@functools.cache
def _statement_at(
    file: str, line: int | None, end_line: int | None, column: int | None, end: int | None
) -> SourceStatement | None:
    start = line or 0, column or 0
    statements = (x for x in _source(file).parents if isinstance(x, ast.stmt))
    around = [x for x in statements if (x.lineno, x.col_offset) <= start < (x.end_lineno, x.end_col_offset)]
    return statement_of(file, max(around, key=lambda x: (x.lineno, x.col_offset))) if around else None
