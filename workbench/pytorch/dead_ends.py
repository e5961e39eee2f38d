"""After `.item()` a value is out of our sight. Judge whether it may have come back into the loss."""

from __future__ import annotations

import ast
import functools
import re
from collections.abc import Collection

import numpy as np

from gradwalk.engine.escapes import AS_NUMBER, Escape
from gradwalk.engine.places import Place
from gradwalk.engine.syntax import source_file
from gradwalk.pytorch.tensors import as_array
from gradwalk.pytorch.trace import Trace

KINDS = ("escape", "new_leaf", "written")
LOGGING = re.compile(r"(^|[._])(print|log|info|debug|warning|write|scalars?|postfix|description|plot)$")


def may_feed(end: Trace, graph: Collection[Trace]) -> bool:
    """Whether this dead end could be why a variable is missing from `graph`, the traces behind the loss."""
    if end.related:
        return end.related in graph
    if _is_logged(end.event.place):
        return False
    later = (trace for trace in graph if trace.serial > end.serial)
    if end.is_inference:  # Nearly always a validation score, so only the very same number counts.
        value = as_array(end.value)
        return any(np.array_equal(as_array(x.value), value) for x in later if not (x.is_dependent and x.inputs))
    return any(later)


def is_silent(trace: Trace) -> bool:
    """Whether a number was taken from a tensor without the user writing a conversion, as `math.sin` takes it."""
    if trace.event.op != "__float__" or not trace.inputs or not trace.inputs[0].carries or not trace.event.place:
        return False
    return not _is_logged(trace.event.place) and Escape(trace.event.place, AS_NUMBER, True, ()).is_silent


@functools.lru_cache(maxsize=1024)  # A loop converts at one place thousands of times.
def _is_logged(place: Place) -> bool:
    """Whether it stands in a format string, or in a statement such as `print(…)`."""
    source = source_file(place.file)
    syntax: ast.AST | None = source.find(place)
    while isinstance(syntax, ast.expr | ast.keyword | ast.comprehension):
        if isinstance(syntax, ast.JoinedStr) or (isinstance(syntax, ast.BinOp) and _is_text(syntax.left)):
            return True
        syntax = source.parents.get(syntax)
    call = syntax.value if isinstance(syntax, ast.Expr) else None
    return isinstance(call, ast.Call) and bool(LOGGING.search(ast.unparse(call.func)))


def _is_text(syntax: ast.expr) -> bool:
    return isinstance(syntax, ast.Constant) and isinstance(syntax.value, str)
