"""Run what a student hands in as a module: a script, a saved notebook, or the cells of a running one."""

from __future__ import annotations

import random
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import NoReturn

import numpy as np

from gradwalk.cell_names import is_notebook
from gradwalk.course import cell_work
from gradwalk.course.story import Attempt, CellAttempt, Task
from gradwalk.engine.tracing.rewriting import Compiler
from gradwalk.engine.tracking.cells import Listing
from gradwalk.script.cell_code import parsed, python_of
from gradwalk.script.executing import execute
from gradwalk.script.notebook_file import read_notebook
from gradwalk.script.source import PackedCell, ScriptSpec


class MissingName(AttributeError, AssertionError):
    """A check asked for a name that the student has removed."""


def path_of(attempt: Attempt) -> Path:
    """The name that the student's code is compiled under."""
    return Path(attempt.cells.path) if isinstance(attempt, CellAttempt) else attempt


def as_source(name: str, listing: Listing, search_path: list[str]) -> ScriptSpec:
    """Code from cells, ready to run with the present state of the random generators."""
    return ScriptSpec(name, cell=PackedCell(listing, b"", search_path, random.getstate(), np.random.get_state()))


def load(attempt: Attempt, tasks: Iterable[Task], compiler: Compiler | None = None) -> ModuleType:
    """Run the code. Of a notebook, that is only what `tasks` need."""
    path = path_of(attempt)

    def missing(name: str) -> NoReturn:
        if name.startswith("__"):
            raise AttributeError(name)
        if isinstance(attempt, CellAttempt):
            raise MissingName(f"No cell that has run defines `{name}`. Run its task's cell, and keep the names in it.")
        for cell, text in read_notebook(str(path)).cells.items() if is_notebook(path.name) else ():
            if re.search(rf"\b{re.escape(name)}\b", text):
                parsed(python_of(text), cell)  # This raises if a syntax error kept the cell from running.
        raise MissingName(f"{path.name} does not define `{name}`. Keep the names that the exercise came with.")

    if isinstance(attempt, CellAttempt) or is_notebook(path.name):
        execute(attempt.cells if isinstance(attempt, CellAttempt) else _saved_cells(path, tasks), compiler)
        vars(sys.modules["__main__"]).update(__getattr__=missing)
        return sys.modules["__main__"]
    work = sys.modules["exercise"] = ModuleType("exercise")
    vars(work).update(__file__=str(path), __getattr__=missing)
    sys.path += [] if str(path.parent) in sys.path else [str(path.parent)]
    source = path.read_bytes()
    exec(compiler(source, str(path)) if compiler else compile(source, path, "exec", dont_inherit=True), vars(work))
    return work


def _saved_cells(path: Path, tasks: Iterable[Task]) -> ScriptSpec:
    cells = read_notebook(str(path)).cells
    modules = {name for text in cells.values() for name in cell_work.modules_of(text)}
    listing = cell_work.gather({**cells, "the end": ""}, cell_work.names_of(tasks), ["lesson"], modules)
    return as_source(str(path), listing, [*sys.path, str(path.parent)]).but(entropy=0)
