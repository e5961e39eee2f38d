"""Run a ScriptSpec's code in this process, as `python script.py` would."""

from __future__ import annotations

import builtins
import contextlib
import importlib.util
import io
import linecache
import os
import random
import sys
import warnings
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from gradwalk.cell_names import is_notebook
from gradwalk.engine.tracing.rewriting import Compiler
from gradwalk.engine.tracking.locations import author_of_module
from gradwalk.script.imports import root_of
from gradwalk.script.source import ScriptSpec


def execute(source: ScriptSpec, compiler: Compiler | None = None) -> None:
    """Run the code. With a `compiler`, the script and the user's modules that it imports are compiled by that."""
    _fix_entropy(source.entropy)
    path = source.path
    sys.argv = [path, *source.arguments]
    if source.text is not None:
        linecache.cache[path] = (0, None, source.text.splitlines(keepends=True), path)
        from gradwalk.script.expression import namespace

        exec(compile(source.text, path, "exec"), namespace())
        return
    folder = root_of(path, source.module)
    sys.path[:0] = [] if sys.path[0] == folder else [folder]
    with _compiling_imports(compiler) if compiler else contextlib.nullcontext():
        if source.cell or is_notebook(path):
            from gradwalk.script.executing_cells import execute_cells

            execute_cells(source, compiler)
        else:
            _run_as_main(os.path.abspath(path), compiler, source.module)


@contextlib.contextmanager
def without_writing() -> Iterator[None]:
    """A block for running code again, in which it writes no file that it opens."""
    real_open = open

    def open_to_read(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        is_written = not isinstance(file, int) and not set(mode).isdisjoint("wax")
        return real_open(os.devnull if is_written else file, mode.replace("x", "w"), *args, **kwargs)

    builtins.open = io.open = open_to_read
    try:
        yield
    finally:
        builtins.open = io.open = real_open


def _run_as_main(path: str, compiler: Compiler | None, name: str | None) -> None:
    """Run the script as `__main__`, and leave it there: its threads may still pickle its names."""
    module = ModuleType("__main__")
    loader = SourceFileLoader("__main__", path)
    vars(module).update(__file__=path, __cached__=None, __loader__=loader, __builtins__=builtins)
    if name:
        spec = importlib.util.find_spec(name)  # This imports the packages around it.
        vars(module).update(__spec__=spec, __package__=name.rpartition(".")[0])
    sys.modules["__main__"] = sys.modules["__mp_main__"] = module  # A spawned worker knows it by the second name.
    text = loader.get_data(path)
    exec(
        compiler(text, path) if compiler else compile(text, path, "exec", dont_inherit=True),
        vars(module),
    )


@contextlib.contextmanager
def _compiling_imports(compiler: Compiler) -> Iterator[None]:
    """Give the user's modules to `compiler` until the block ends. They are then forgotten, and no .pyc is written."""
    loaded = []

    class Loader(SourceFileLoader):
        def get_code(self, name: str) -> CodeType:
            loaded.append(name)
            return compiler(self.get_data(self.path), self.path)

    class Finder(PathFinder):
        @classmethod
        def find_spec(cls, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
            spec = super().find_spec(name, path, target)
            if (
                not spec
                or type(spec.loader) is not SourceFileLoader
                or author_of_module(name, spec.loader.path) != "user"
            ):
                return None
            spec.loader = Loader(name, spec.loader.path)
            return spec

    sys.meta_path.insert(sys.meta_path.index(PathFinder), Finder)
    try:
        yield
    finally:
        sys.meta_path.remove(Finder)
        for name in loaded:
            sys.modules.pop(name, None)


@contextlib.contextmanager
def quietly(folder: str) -> Iterator[None]:
    """A block in which a script starts in `folder`, prints and is typed nothing, and writes no file that it opens."""
    os.chdir(folder)
    with open(os.devnull, "w", encoding="utf-8") as sink, warnings.catch_warnings(action="ignore"):
        usual = sys.stdin, sys.stdout, sys.stderr
        sys.stdin, sys.stdout, sys.stderr = io.StringIO(), sink, sink
        try:
            with without_writing():
                yield
        finally:
            sys.stdin, sys.stdout, sys.stderr = usual


def _fix_entropy(entropy: int) -> None:
    """Make every run of one ScriptSpec draw the same numbers from generators that the script did not seed."""
    random.seed(entropy)
    np.random.seed(entropy % 2**32)
    np.random.bit_generator.randbits = random.Random(entropy).getrandbits  # type: ignore[attr-defined]
