"""Cut a figure's source down to the code that it draws. The rest of a lesson's file holds answers and solutions."""

from __future__ import annotations

import ast
import dataclasses
import re
from collections.abc import Container

from gradwalk.engine.tracking.syntax import lines_of
from gradwalk.model import Walk

TELLS_ANSWERS = {"task", "predict", "expect"}  # Methods of a lesson.
LESSON_FILES: set[str] = set()  # Each file that has made a lesson in this process. Every walk has only excerpts of it.


def with_excerpts(walk: Walk, files: Container[str]) -> Walk:
    """`walk` with these of its files blank, but for the functions that it runs through. The others stay, and lead."""
    if not any(file in files for file in walk.sources):
        return walk
    columns = walk.full.columns.nodes
    spans = {*columns.get("span", ()), *columns.get("caller", ()), *(group.span for group in walk.groups)}
    places = {(span.file, line) for span in spans if span for line in range(span.line, span.end_line + 1)}
    places |= {(x.file, x.line) for x in (*walk.findings, *walk.notes) if x.line}
    sources = {
        file: text if file not in files else _excerpt(text, {line for name, line in places if name == file})
        for file, text in sorted(walk.sources.items(), key=lambda item: item[0] in files)
    }
    return dataclasses.replace(walk, sources=sources)


def _excerpt(text: str, used: set[int]) -> str:
    """These lines and their functions, each at its own line number."""
    kept = set(used)
    for function in ast.walk(ast.parse(text.removeprefix("\ufeff"))):
        if isinstance(function, ast.FunctionDef) and not _tells_answers(function):
            own = lines_of(function)
            kept.update(own if used.intersection(own) else ())
    lines = [line if number in kept else "" for number, line in enumerate(re.split(r"\r\n?|\n", text), 1)]
    if kept and lines and not lines[0]:
        lines[0] = f"# This figure's code starts at line {min(kept)}."
    return "\n".join(lines).rstrip()


def _tells_answers(function: ast.FunctionDef) -> bool:
    return any(isinstance(x, ast.Attribute) and x.attr in TELLS_ANSWERS for x in ast.walk(function))
