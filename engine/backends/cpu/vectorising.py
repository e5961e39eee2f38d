"""Rewrite an op's expression so that it works on vectors, where each lane may need another branch."""

from __future__ import annotations

import ast
import functools
import math
import re

from gradwalk.engine.backends.cpu.vectors import FUNCTIONS

SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.And: "&", ast.Or: "|"}
SIGNS |= {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}


@functools.cache
def vectorised(template: str) -> str | None:
    """`template` with `where`, `&` and `|` in place of `if`, `and` and `or`. None if it has what vectors lack."""
    try:
        text = _spell(ast.parse(re.sub(r"\{(\d)\}", r"_\1", template), mode="eval").body)
    except LookupError:
        return None
    return re.sub(r"\b_(\d)\b", r"{\1}", ast.unparse(ast.parse(text)))  # That drops the needless brackets.


def _spell(node: ast.expr) -> str:
    match node:
        case ast.Name() | ast.Constant():
            return ast.unparse(node)
        case ast.IfExp(test, yes, no):
            return f"where({_spell(test)}, {_spell(yes)}, {_spell(no)})"
        case ast.UnaryOp(ast.USub() | ast.Not() as sign, operand):
            return f"({'-' if isinstance(sign, ast.USub) else '~'}{_spell(operand)})"
        case ast.BinOp(left, sign, right):
            return f"({_spell(left)} {SIGNS[type(sign)]} {_spell(right)})"
        case ast.BoolOp(sign, parts):
            return f"({SIGNS[type(sign)].join(map(_spell, parts))})"
        case ast.Compare(first, signs, others):
            pairs = zip([first, *others], signs, others, strict=False)
            return f"({'&'.join(f'({_spell(a)} {SIGNS[type(sign)]} {_spell(b)})' for a, sign, b in pairs)})"
        case ast.Call(ast.Name(name), [_] | [_, _] as operands, []) if name in FUNCTIONS or hasattr(math, name):
            start = f"{name}(" if name in FUNCTIONS else f"each({name}, "
            return f"{start}{', '.join(map(_spell, operands))})"
    raise LookupError
