"""Write LLVM's instructions with Python's operators. The same code serves one number or a vector of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir

BOOL = np.dtype(bool)


def llvm_type(dtype: np.dtype, count: int | None = None) -> Any:
    """The type of one number, or of a vector of `count`."""
    reals = {np.float32: ir.FloatType(), np.float64: ir.DoubleType()}
    one = reals.get(dtype.type) or ir.IntType(1 if dtype == BOOL else 8 * dtype.itemsize)
    return ir.VectorType(one, count) if count else one


def _operator(on_floats: str, on_integers: str, reflected: bool = False) -> Callable[[IRValue, Any], IRValue]:
    def method(self: IRValue, other: Any) -> IRValue:
        pair = (self.code, self.like(other).code)[:: -1 if reflected else 1]
        return self.new(getattr(self.builder, on_floats if self.dtype.kind == "f" else on_integers)(*pair))

    return method


def _comparison(sign: str) -> Callable[[IRValue, Any], Any]:
    def method(self: IRValue, other: Any) -> IRValue:
        by_kind = {"f": "fcmp_unordered" if sign == "!=" else "fcmp_ordered", "i": "icmp_signed"}
        compare = getattr(self.builder, by_kind.get(self.dtype.kind, "icmp_unsigned"))
        return self.new(compare(sign, self.code, self.like(other).code), BOOL)

    return method


class IRValue:
    """A value in the code that `builder` is writing. A Python number that meets it takes its dtype."""

    def __init__(self, builder: Any, code: Any, dtype: Any) -> None:
        self.builder, self.code, self.dtype = builder, code, np.dtype(dtype)
        self.count: int | None = code.type.count if isinstance(code.type, ir.VectorType) else None

    def new(self, code: Any, dtype: Any = None) -> IRValue:
        return IRValue(self.builder, code, self.dtype if dtype is None else dtype)

    def like(self, other: Any) -> IRValue:
        if isinstance(other, IRValue):
            return other
        return self.new(llvm_type(self.dtype)(self.dtype.type(other).item())).spread(self.count)

    __add__, __radd__ = _operator("fadd", "add"), _operator("fadd", "add", reflected=True)
    __sub__, __rsub__ = _operator("fsub", "sub"), _operator("fsub", "sub", reflected=True)
    __mul__, __rmul__ = _operator("fmul", "mul"), _operator("fmul", "mul", reflected=True)
    __truediv__, __and__, __or__ = _operator("fdiv", ""), _operator("", "and_"), _operator("", "or_")
    __xor__, __lshift__, __rshift__ = _operator("", "xor"), _operator("", "shl"), _operator("", "lshr")
    __lt__, __le__, __gt__, __ge__, __eq__, __ne__ = map(_comparison, ["<", "<=", ">", ">=", "==", "!="])

    def __neg__(self) -> IRValue:
        return self.new(self.builder.fneg(self.code))

    def __invert__(self) -> IRValue:
        return self ^ True

    def __abs__(self) -> IRValue:
        return self.call("fabs")

    def call(self, name: str, *others: Any) -> IRValue:
        """The result of LLVM's function `name` on this and other values of the same type."""
        return self.new(self._call(name, self.code.type, [self.code, *(self.like(x).code for x in others)]))

    def reduce(self, name: str, *first: Any, flags: Sequence[str] = ()) -> IRValue:
        """All lanes combined into one number, by one of LLVM's reductions."""
        one = llvm_type(self.dtype)
        return self.new(self._call(f"vector.reduce.{name}", one, [*map(one, first), self.code], flags))

    def _call(self, name: str, result: Any, arguments: list[Any], flags: Sequence[str] = ()) -> Any:
        kind = ir.FunctionType(result, [x.type for x in arguments])
        function = self.builder.module.declare_intrinsic(f"llvm.{name}.{self.suffix}", (), kind)
        return self.builder.call(function, arguments, fastmath=flags)

    @property
    def suffix(self) -> str:
        """How LLVM spells this type in a function's name."""
        return (f"v{self.count}" if self.count else "") + llvm_type(self.dtype).intrinsic_name

    def spread(self, count: int | None) -> IRValue:
        """A single number in every one of `count` lanes."""
        if self.count or not count:
            return self
        vector = self.builder.insert_element(llvm_type(self.dtype, 1)(ir.Undefined), self.code, ir.IntType(32)(0))
        return self.new(self.builder.shuffle_vector(vector, vector, llvm_type(np.dtype(np.int32), count)(None)))

    def pick(self, lanes: Sequence[int]) -> IRValue:
        order = ir.VectorType(ir.IntType(32), len(lanes))(list(lanes))
        return self.new(self.builder.shuffle_vector(self.code, self.code, order))

    def view(self, dtype: Any) -> IRValue:
        """The same bits, read as `dtype`."""
        return self.new(self.builder.bitcast(self.code, llvm_type(np.dtype(dtype), self.count)), dtype)

    def astype(self, dtype: Any) -> IRValue:
        old, new = self.dtype, np.dtype(dtype)
        if new in (old, BOOL):
            return self if new == old else self != 0
        is_wider = old == BOOL or new.itemsize > old.itemsize
        if old.kind == "f":
            name = "fptosi" if new.kind != "f" else "fpext" if is_wider else "fptrunc"
        elif new.kind == "f":
            name = "sitofp" if old.kind == "i" else "uitofp"
        else:
            name = "trunc" if not is_wider else "sext" if old.kind == "i" else "zext"
        return self.new(getattr(self.builder, name)(self.code, llvm_type(new, self.count)), new)


def where(condition: IRValue, yes: Any, no: Any) -> IRValue:
    """`yes if condition else no`, lane by lane and with no branch."""
    like = no if isinstance(no, IRValue) else yes
    return like.new(condition.builder.select(condition.code, like.like(yes).code, like.like(no).code))
