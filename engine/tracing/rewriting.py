"""Rewrite source so that each operator, call and index goes through a tracer. Every position stays as it was.

    a + b        becomes   tracer.operator("add")(a, b)
    f(x)         becomes   tracer.call(f)(x)
    out[i] = t   becomes   tracer.target(out, "out")[i] = t

The tracer only picks the function. The user's frame calls it, so `super()`, `locals()` and tracebacks are unchanged.
"""

from __future__ import annotations

import ast
import itertools
import warnings
from collections.abc import Callable
from types import CodeType
from typing import Any, TypeVar

Syntax = TypeVar("Syntax", bound=ast.AST)
Compiler = Callable[[bytes, str], CodeType]  # Compiles a file's source, given with its name, and may change it.

TRACER = "<tracer>"  # A constant in the rewritten code, which is swapped for the tracer. So no name is added.
OPERATORS: dict[type, str] = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv", ast.Mod: "mod",
    ast.Pow: "pow", ast.MatMult: "matmul", ast.BitAnd: "and_", ast.BitOr: "or_", ast.BitXor: "xor", ast.USub: "neg",
    ast.UAdd: "pos", ast.Invert: "invert", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.Eq: "eq",
    ast.NotEq: "ne",
}  # fmt: skip
LEFT_ALONE = ("annotation", "returns", "pattern", "decorator_list", "type_params")


class Rewriter(ast.NodeTransformer):
    """Rewrites one file."""

    def compile(self, source: str | bytes | ast.Module, file: str, tracer: object) -> CodeType:
        with warnings.catch_warnings():
            tree = source if isinstance(source, ast.Module) else ast.parse(source, file)
            warnings.simplefilter("ignore", SyntaxWarning)
            code = compile(ast.fix_missing_locations(self.visit(tree)), file, "exec", dont_inherit=True)
        return with_tracer(code, tracer)

    def generic_visit(self, node: Syntax) -> Syntax:
        kept = {field: getattr(node, field) for field in LEFT_ALONE if hasattr(node, field)}
        for field in kept:
            delattr(node, field)
        super().generic_visit(node)
        vars(node).update(kept)
        return node

    # Expressions

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        return self.operation(self.generic_visit(node), node.op, node.left, node.right)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        if isinstance(node.operand, ast.Constant):
            return node
        return self.operation(self.generic_visit(node), node.op, node.operand)

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        return self.operation(node, node.ops[0], node.left, *node.comparators) if len(node.ops) == 1 else node

    def operation(self, node: ast.expr, op: ast.AST, *operands: ast.expr) -> ast.expr:
        return applied(node, OPERATORS[type(op)], *operands) if type(op) in OPERATORS else node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        node.func = hook(node.func, "call", node.func)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        text = ast.unparse(node.value) if isinstance(node.ctx, ast.Store) else ""
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load):
            return applied(node, "getitem", node.value, node.slice)
        if isinstance(node.ctx, ast.Store):
            node.value = hook(node, "target", node.value, text)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        text = ast.unparse(node.value) if isinstance(node.ctx, ast.Store) else ""
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Store):
            node.value = hook(node, "target", node.value, text)
        elif isinstance(node.ctx, ast.Load) and self.follows_attribute(node.attr):
            return hook(node, "attribute", node.value, node.attr)
        return node

    def follows_attribute(self, name: str) -> bool:
        return not name.startswith("__")  # Python renames these inside a class.

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.expr:
        node.value = hook(node.value, "shown", self.visit(node.value))
        return node

    # Iteration, which takes the elements out of an array

    def visit_For(self, node: ast.For) -> Any:
        self.generic_visit(node)
        node.iter = hook(node.iter, "each", node.iter, _pattern(node.target))
        return node

    def visit_comprehension(self, node: ast.comprehension) -> ast.AST:
        self.generic_visit(node)
        node.iter = node.iter if node.is_async else hook(node.iter, "each", node.iter, _pattern(node.target))
        return node

    def visit_Starred(self, node: ast.Starred | ast.YieldFrom) -> ast.expr:
        self.generic_visit(node)
        if not isinstance(getattr(node, "ctx", None), ast.Store):
            node.value = hook(node.value, "items", node.value)
        return node

    visit_YieldFrom = visit_Starred

    # Assignments

    def visit_Assign(self, node: ast.Assign) -> Any:
        self.generic_visit(node)
        if len(node.targets) == 1 and (pattern := _pattern(node.targets[0])) is not None:
            node.value = hook(node.targets[0], "unpacked", node.value, pattern)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        """`a[i] += b` becomes three assignments, so that `a` and `i` are still computed once."""
        target = node.target
        if type(node.op) not in OPERATORS:
            return node
        text, before = ast.unparse(getattr(target, "value", target)), []

        def kept(name: str, value: ast.expr) -> ast.expr:
            before.append(ast.copy_location(ast.Assign([ast.Name(name, ast.Store())], self.visit(value)), node))
            return ast.Name(name, ast.Load())

        store: ast.expr = target
        if isinstance(target, ast.Name):
            load: ast.expr = ast.copy_location(ast.Name(target.id, ast.Load()), target)
        elif isinstance(target, ast.Attribute):
            owner = kept("__owner__", target.value)
            load = ast.copy_location(ast.Attribute(owner, target.attr, ast.Load()), target)
            store = ast.Attribute(hook(node, "target", owner, text), target.attr, ast.Store())
        else:
            owner, key = kept("__owner__", target.value), kept("__key__", target.slice)
            load = applied(target, "getitem", owner, key)
            store = ast.Subscript(hook(node, "target", owner, text), key, ast.Store())
        value = applied(node, "i" + OPERATORS[type(node.op)].rstrip("_"), load, self.visit(node.value))
        return [*before, ast.copy_location(ast.Assign([ast.copy_location(store, node)], value), node)]


def hook(at: ast.expr | ast.stmt, method: str, *arguments: Any) -> ast.expr:
    """A call of one of the tracer's methods, at the position of `at`. An argument that is no syntax is a constant."""
    start = {"lineno": at.lineno, "end_lineno": at.lineno, "col_offset": at.col_offset, "end_col_offset": at.col_offset}
    function = ast.Attribute(ast.Constant(TRACER), method, ast.Load(), **start)
    operands = [x if isinstance(x, ast.expr) else ast.Constant(x) for x in arguments]
    return ast.copy_location(ast.Call(function, operands, []), at)


def applied(at: ast.expr | ast.stmt, name: str, *operands: ast.expr) -> ast.expr:
    """A call of the tracer's version of `operator.name`."""
    return ast.copy_location(ast.Call(hook(at, "operator", name), list(operands), []), at)


def _pattern(target: ast.expr) -> tuple | None:
    """How `target` unpacks a value: None if it does not, or else the pattern of each part up to any starred one."""
    if not isinstance(target, ast.Tuple | ast.List):
        return None
    return tuple(map(_pattern, itertools.takewhile(lambda part: not isinstance(part, ast.Starred), target.elts)))


def with_tracer(code: CodeType, tracer: object) -> CodeType:
    """`code` with `tracer` as the object whose methods the hooks call."""

    def swapped(constant: Any) -> Any:
        if isinstance(constant, CodeType):
            return with_tracer(constant, tracer)
        return tracer if isinstance(constant, str) and constant == TRACER else constant

    return code.replace(co_consts=tuple(map(swapped, code.co_consts)))


def nested_code(code: CodeType) -> list[CodeType]:
    """`code`, and that of every function and class inside it."""
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return [code, *(found for part in inner for found in nested_code(part))]
