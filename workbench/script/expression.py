"""Turn a typed expression, such as `floor(x) * y` with `x=2.5 y=3`, into a small script.

It is parsed as arithmetic: numbers, names, operators, indexing and a fixed list of functions. Nothing else runs.
"""

from __future__ import annotations

import ast
import difflib
import functools
import keyword
import re
import unicodedata
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

import gradwalk as gw
from gradwalk.engine import ops  # noqa: F401  (it fills UFUNCS)
from gradwalk.engine.core.op import UFUNCS
from gradwalk.model.walk import EXPRESSION
from gradwalk.script.source import ScriptSpec, SourceError

LONGEST = 1000


def _reduced_or_paired(reduction: Callable[..., Any], of_two: Callable[..., Any]) -> Callable[..., Any]:
    """`max` or `min`. A second argument is an axis, as in NumPy, if it can be one, and otherwise a second value."""

    def extreme(x: Any, *rest: Any, **settings: Any) -> Any:
        is_axis = bool(rest) and np.ndim(x) > 0 and isinstance(rest[0], int | tuple)
        return reduction(x, *rest, **settings) if is_axis or settings or not rest else functools.reduce(of_two, rest, x)

    return extreme


_OF_NUMPY = (
    "abs argmax argmin clip cumsum dot mean median outer prod round sort std sum transpose var where "
    "acos asin atan atan2 pow"
)
FUNCTIONS: dict[str, Any] = (
    {ufunc.__name__: ufunc for ufunc in UFUNCS}
    | {name: getattr(np, name) for name in _OF_NUMPY.split()}
    | {name: getattr(gw, name) for name in "relu sigmoid softmax log_softmax logsumexp stop_gradient".split()}  # noqa: SIM905
    | {"max": _reduced_or_paired(np.max, np.maximum), "min": _reduced_or_paired(np.min, np.minimum)}
    | {"ln": np.log, "norm": np.linalg.norm, "detach": gw.stop_gradient}
    | {"int": lambda x: np.astype(x, np.int64), "float": lambda x: np.astype(x, np.float64)}
)
CONSTANTS = {"pi": np.pi, "e": np.e, "inf": np.inf, "nan": np.nan}
OPERATORS = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow, ast.MatMult)
ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq)
# What word processors and slides put in place of the signs on a keyboard. Each is one character, so pointers line up.
TYPOGRAPHY = str.maketrans({"−": "-", "–": "-", "×": "*", "·": "*", "÷": "/", "\N{NO-BREAK SPACE}": " ", "\t": " "})
ASSIGNMENT = re.compile(r"(?:^|[\s;,]+)(?!axis\b|keepdims\b)([^\W\d]\w*)\s*=(?!=)")


def namespace() -> dict[str, Any]:
    return {"__name__": "__main__", "gw": gw, **FUNCTIONS, **CONSTANTS}


def from_line(line: str, **options: Any) -> ScriptSpec:
    """The source for an expression followed by its values, all on one line: `floor(x) * y  x=2.5 y=3`."""
    starts = [m.start() for m in ASSIGNMENT.finditer(line) if m.start()]
    pieces = [line[a:b].strip(" ;,") for a, b in zip([0, *starts], [*starts, len(line)], strict=True)]
    return _from_parts(pieces[0], pieces[1:], **options)


def _from_parts(expression: str, assignments: Sequence[str], **options: Any) -> ScriptSpec:
    """The source for `expression`, with a variable for each `name=value`. A mistake raises SourceError."""
    values = dict(map(_assignment, assignments))
    text = _tidy(expression)
    tree = _parse(text)
    _Checker(text, values).check(tree)
    result = "loss" if "loss" not in values else "result"
    lines = [f"{name} = gw.tensor({value}, requires_grad=True)" for name, value in values.items()]
    _try_out(text, tree, values)
    has_variable = any(isinstance(node, ast.Name) and node.id in values for node in ast.walk(tree))
    lines += [f"{result} = {text if has_variable else f'gw.tensor({text})'}", f"{result}.backward()", ""]
    return ScriptSpec(EXPRESSION, "\n".join(lines), **options)


def parse_value(text: str) -> np.ndarray:
    """A number or nested list of numbers, as typed. Whole numbers stay integers."""
    text = _tidy(text)
    tree = _parse(text)
    for node in ast.walk(tree):
        is_number = isinstance(node, ast.Constant) and type(node.value) in (int, float)
        is_word = isinstance(node, ast.Name) and node.id in CONSTANTS
        is_sign = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub | ast.UAdd)
        if isinstance(node, ast.expr) and not (is_number or is_word or is_sign or isinstance(node, ast.List)):
            hint = "Write decimals with a point, and lists in brackets." if isinstance(node, ast.Tuple) else ""
            _fail(text, node, f"A value is a number or a list of numbers, such as 2.5 or [1, 2]. {hint}".strip())
    try:
        value = np.array(eval(compile(ast.Expression(tree), EXPRESSION, "eval"), dict(CONSTANTS)))
        return value if value.dtype.kind in "if" else value.astype(float)
    except (ValueError, TypeError, OverflowError):
        _fail(text, tree, "Every row must have the same length, and every number must fit in a float.")


def parse_number(text: str) -> float:
    """One number as a person types it, where a fraction such as 1/3 will do."""
    top, slash, bottom = text.partition("/")
    parts = [parse_value(part) for part in ((top, bottom) if slash else (text, "1"))]
    if any(part.ndim for part in parts) or parts[1] == 0:
        raise SourceError("Type a single number, such as -2.5 or 1/3.")
    return float(parts[0] / parts[1])


def _assignment(piece: str) -> tuple[str, str]:
    name, equals, value = (part.strip() for part in piece.partition("="))
    if not equals or not name.isidentifier() or keyword.iskeyword(name) or name == "gw":
        raise SourceError(f"{piece!r} should give a name its value, as in x=2.5 or v=[1,2].")
    return unicodedata.normalize("NFKC", name), repr(parse_value(value).astype(float).tolist())


def _tidy(text: str) -> str:
    if len(text) > LONGEST:
        raise SourceError(f"An expression may be {LONGEST} characters long at most. Put a longer one in a script.")
    return " ".join(text.translate(TYPOGRAPHY).splitlines()).strip()


def _parse(text: str) -> ast.expr:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text, mode="eval").body
    except (SyntaxError, ValueError) as error:
        column = (getattr(error, "offset", None) or len(text) + 1) - 1
        message = getattr(error, "msg", "invalid character")
        if re.search(r"\d ?[^\W\de]|\)\s*\w", text[max(column - 1, 0) :]) and "invalid" in message:
            message = "invalid syntax: is a * missing, as in 2*x?"
        raise SourceError(_pointer(text, column, column + 1, message[0].upper() + message[1:])) from None


def _fail(text: str, node: ast.expr, message: str) -> NoReturn:
    offsets = node.col_offset, node.end_col_offset
    if isinstance(node, ast.BinOp) and not isinstance(node.op, OPERATORS):
        offsets = node.left.end_col_offset or 0, node.right.col_offset
    start, end = (len(text.encode()[:offset].decode()) for offset in offsets)
    raise SourceError(_pointer(text, start, end, message))


def _pointer(text: str, start: int, end: int, message: str) -> str:
    def width(part: str) -> int:
        return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in part)

    return f"{message}\n  {text}\n  {' ' * width(text[:start])}{'^' * max(width(text[start:end]), 1)}"


class _Checker:
    """Refuses whatever in an expression is not arithmetic, with a pointer to it."""

    def __init__(self, text: str, values: dict[str, str]) -> None:
        self.text, self.values = text, values

    def check(self, tree: ast.expr) -> None:
        called = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
        for node in ast.walk(tree):
            if isinstance(node, ast.expr) and (problem := self.function(node) if node in called else self.part(node)):
                _fail(self.text, node, problem)

    def function(self, node: ast.expr) -> str:
        if isinstance(node, ast.Attribute):
            return f"Write {node.attr}(…) on its own, with nothing before it."
        if not isinstance(node, ast.Name) or node.id in self.values:
            return "This is not a function. Is a * missing?"
        if node.id in FUNCTIONS:
            return ""
        close = difflib.get_close_matches(node.id, FUNCTIONS, 1)
        return f"There is no function called {node.id}." + (f" Did you mean {close[0]}?" if close else "")

    def part(self, node: ast.expr) -> str:
        if isinstance(node, ast.Name) and node.id not in self.values and node.id not in CONSTANTS:
            is_function = node.id in FUNCTIONS
            return (
                f"{node.id} needs brackets: {node.id}(x)."
                if is_function
                else f"{node.id} has no value. Add {node.id}=1.0."
            )
        if isinstance(node, ast.BinOp) and not isinstance(node.op, OPERATORS):
            return "Write ** for a power." if isinstance(node.op, ast.BitXor) else "This operator is not arithmetic."
        if isinstance(node, ast.Compare) and not (len(node.ops) == 1 and isinstance(node.ops[0], ORDERINGS)):
            return "Compare two things at a time, with <, <=, >, >=, == or !=."
        if isinstance(node, ast.Call) and any(word.arg not in ("axis", "keepdims") for word in node.keywords):
            return "The only keywords are axis and keepdims."
        is_number = isinstance(node, ast.Constant) and type(node.value) in (int, float, bool)
        is_sign = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub | ast.UAdd)
        kinds = ast.Name | ast.BinOp | ast.Compare | ast.Call | ast.Subscript | ast.Slice | ast.Tuple | ast.List
        return "" if is_number or is_sign or isinstance(node, kinds) else "This is not arithmetic."


def _try_out(text: str, tree: ast.expr, values: dict[str, str]) -> None:
    """Compute each part once, innermost first, so that a mistake such as a wrong shape gets a pointer too."""
    names = namespace() | {name: gw.tensor(parse_value(value)) for name, value in values.items()}
    result: Any = None
    for node in reversed(list(ast.walk(tree))):
        if not isinstance(node, ast.BinOp | ast.Call | ast.Subscript | ast.Compare) and node is not tree:
            continue
        try:
            with np.errstate(all="ignore"):
                if isinstance(node, ast.BinOp):
                    _check_size(node, *(_evaluate(side, names) for side in (node.left, node.right)))
                result = _evaluate(node, names)
        except Exception as error:
            _fail(text, node, f"This cannot be computed: {error}")
    if isinstance(result, list | tuple) or np.size(result) != 1:
        _fail(text, tree, "The result must be a single number. Wrap it in sum(…).")


def _evaluate(node: ast.expr, names: dict[str, Any]) -> Any:
    return eval(compile(ast.Expression(node), EXPRESSION, "eval"), names)


def _check_size(node: ast.BinOp, left: Any, right: Any) -> None:
    """Refuse a part that would grow without bound, such as 9**9**9 or a list that is multiplied."""
    if isinstance(node.op, ast.Pow) and type(left) is type(right) is int:
        float(left) ** right
    if all(isinstance(side, list | tuple | int) for side in (left, right)) and not type(left) is type(right) is int:
        raise TypeError("give the list a name, as in v=[1,2]")
