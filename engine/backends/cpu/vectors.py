"""A Numba type for several numbers that the processor handles at once, and the functions that kernels use on it.

Each function also takes single numbers, and spreads one over the lanes where it meets a vector. Left to vectorise a
plain loop by itself, the compiler gives up on short rows, on maxima and on most sums.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, from_dtype, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numba.np.numpy_support import as_dtype

from gradwalk.engine.backends.cpu import ir_value, vector_math
from gradwalk.engine.backends.cpu.ir_value import BOOL, IRValue, llvm_type

_features = binding.get_host_cpu_features().flatten() if config.CPU_FEATURES is None else config.CPU_FEATURES
REGISTER = 64 if "+avx512f" in _features else 32 if "+avx" in _features else 16  # Bytes.


class Vector(types.Type):
    """`count` numbers of one dtype."""

    def __init__(self, dtype: np.dtype, count: int) -> None:
        self.of, self.count = dtype, count
        super().__init__(f"{count} × {dtype}")


register_model(Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, llvm_type(kind.of, kind.count)))


def _kind(dtype: np.dtype, count: int | None) -> Any:
    return Vector(dtype, count) if count else from_dtype(dtype)


def _dtype(kind: Any) -> np.dtype:
    return kind.of if isinstance(kind, Vector) else as_dtype(types.unliteral(kind))


def _count(kinds: Any) -> int | None:
    return next((kind.count for kind in kinds if isinstance(kind, Vector)), None)


def _float_dtype(kinds: Any) -> np.dtype:
    """The dtype that arithmetic is done in: that of the vectors, if they hold floats."""
    floats = [kind for kind in kinds if _dtype(kind).kind == "f"]
    deciding = [kind for kind in floats if isinstance(kind, Vector)] or floats
    return np.result_type(*map(_dtype, deciding)) if deciding else np.dtype(float)


def _common_dtype(kinds: Any) -> np.dtype:
    return _dtype(kinds[0]) if len(set(map(_dtype, kinds))) == 1 else _float_dtype(kinds)


def _define(
    key: Any, write: Callable[..., IRValue], arity: int, works_in: Any = _float_dtype, gives: Any = None
) -> Any:
    """Teach Numba the operator `key`, or a new function of that name. `write` gets the operands in one dtype."""
    is_operator, conditions = not isinstance(key, str), int(key == "where")
    key = key if is_operator else lambda *operands: None  # Numba needs an object to know it by.

    def result(first: Any, second: Any = None, third: Any = None) -> Any:
        kinds = [first, second, third][:arity]
        if all(isinstance(x, Vector | types.Number | types.Boolean) for x in kinds) and (
            _count(kinds) or not is_operator
        ):
            return _kind(gives or works_in(kinds[conditions:]), _count(kinds))
        return None

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kinds = signature.args
        dtypes = [BOOL] * conditions + [works_in(kinds[conditions:])] * (arity - conditions)
        values = [IRValue(builder, x, _dtype(kind)) for x, kind in zip(args, kinds, strict=True)]
        return write(*(x.astype(dtype).spread(_count(kinds)) for x, dtype in zip(values, dtypes, strict=True))).code

    type_callable(key)(lambda context: result)
    pairs = [[Vector, Vector], [Vector, types.Any], [types.Any, Vector]] if arity == 2 else [[Vector]]
    for pattern in pairs if is_operator else [[types.Any] * arity]:
        lower_builtin(key, *pattern)(build)
    return key


for _key in operator.add, operator.sub, operator.mul, operator.truediv:
    _define(_key, _key, 2)
for _key in operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne:
    _define(_key, _key, 2, _common_dtype, BOOL)
for _key in operator.and_, operator.or_:
    _define(_key, _key, 2, lambda kinds: BOOL)
_define(operator.neg, operator.neg, 1)
_define(operator.invert, operator.invert, 1, lambda kinds: BOOL)

DTYPES = ["bool_", "float32", "float64", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))]
# The functions that a kernel can import from here.
FUNCTIONS = {
    **{
        name: _define(name, getattr(vector_math, name), 1)
        for name in ["exp", "expm1", "log", "log1p", "tanh", "sin", "cos"]
    },
    **{name: _define(name, operator.methodcaller("call", name), 1) for name in ("sqrt", "fabs", "floor", "ceil")},
    **{name: _define(name, lambda x: x, 1, lambda _, to=name: np.dtype(to)) for name in DTYPES},
    "pow": _define("pow", vector_math.pow, 2),
    "copysign": _define("copysign", lambda x, y: x.call("copysign", y), 2),
    "isnan": _define("isnan", lambda x: x != x, 1, gives=BOOL),
    "isinf": _define("isinf", lambda x: abs(x) == math.inf, 1, gives=BOOL),
    "isfinite": _define("isfinite", lambda x: abs(x) < math.inf, 1, gives=BOOL),
    "where": _define("where", ir_value.where, 3, _common_dtype),
    "larger": _define("larger", lambda best, x: ir_value.where((x > best) | (x != x), x, best), 2),
    "smaller": _define("smaller", lambda best, x: ir_value.where((x < best) | (x != x), x, best), 2),
}
globals().update(FUNCTIONS)


def _across_lanes(write: Callable[[IRValue], IRValue]) -> Any:
    @intrinsic
    def combine(typing: Any, x: Any) -> Any:
        return _kind(x.of, None)(
            x
        ), lambda context, builder, signature, args: write(IRValue(builder, args[0], x.of)).code

    return combine


any_lane = _across_lanes(lambda x: x.reduce("or"))
sum_of_lanes = _across_lanes(lambda x: x.reduce("fadd", -0.0, flags=["reassoc"]))
max_of_lanes = _across_lanes(
    lambda x: ir_value.where((x != x).reduce("or"), math.nan, x.reduce("fmax", flags=["nnan"]))
)
min_of_lanes = _across_lanes(
    lambda x: ir_value.where((x != x).reduce("or"), math.nan, x.reduce("fmin", flags=["nnan"]))
)


@intrinsic(prefer_literal=True)
def spread(typing: Any, x: Any, count: Any) -> Any:
    """`x` in each of `count` lanes."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return IRValue(builder, args[0], _dtype(x)).spread(count.literal_value).code

    return Vector(_dtype(x), count.literal_value)(x, count), build


@intrinsic(prefer_literal=True)
def inside(typing: Any, first: Any, count: Any, step: Any, size: Any) -> Any:
    """For the `count` positions from `first` on, `step` apart, whether `0 <= position < size`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes, dtype = count.literal_value, np.dtype(np.uint32 if size.literal_value < 2**30 else np.uint64)
        start = IRValue(builder, args[0], np.intp).astype(dtype).spread(lanes)
        offsets = start.new(llvm_type(dtype, lanes)([step.literal_value * lane for lane in range(lanes)]))
        return (start + offsets < size.literal_value).code  # Without a sign, a negative position is huge.

    return Vector(BOOL, count.literal_value)(types.intp, count, step, size), build


@intrinsic
def each(typing: Any, function: Any, x: Any, y: Any = None) -> Any:
    """A function of single numbers, such as `erf`, applied to one lane after another."""
    kinds = [x] if y is None else [x, y]
    dtype, count = _float_dtype(kinds), _count(kinds)
    on_numbers = function.get_call_type(typing, (from_dtype(dtype),) * len(kinds), {})

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = [
            IRValue(builder, v, _dtype(k)).astype(dtype).spread(count or 1)
            for v, k in zip(args[1:], kinds, strict=False)
        ]
        result = cgutils.alloca_once(builder, vectors[0].code.type)
        numbers = builder.bitcast(result, llvm_type(dtype).as_pointer())
        with cgutils.for_range(builder, cgutils.intp_t(count or 1)) as loop:
            lanes = [builder.extract_element(vector.code, loop.index) for vector in vectors]
            operands = [
                context.cast(builder, v, from_dtype(dtype), k) for v, k in zip(lanes, on_numbers.args, strict=True)
            ]
            value = context.get_function(function, on_numbers)(builder, operands)
            value = context.cast(builder, value, on_numbers.return_type, from_dtype(dtype))
            builder.store(value, builder.gep(numbers, [loop.index]))
        return builder.load(result if count else numbers)

    return _kind(dtype, count)(function, x, y or types.none), build


def _literal(step: Any) -> Any:
    """The type that stands for this one number, also if it is a default. Numba tells its code apart by the types."""
    return types.literal(step) if isinstance(step, int) else step


def read(builder: Any, pointer: Any, dtype: np.dtype, count: int) -> IRValue:
    """The `count` numbers at `pointer`."""
    return IRValue(
        builder, builder.load(builder.bitcast(pointer, llvm_type(dtype, count).as_pointer()), align=1), dtype
    )


def write(pointer: Any, x: IRValue) -> None:
    x.builder.store(x.code, x.builder.bitcast(pointer, x.code.type.as_pointer()), align=1)


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, first: Any, count: Any, step: Any = 1, mask: Any = None) -> Any:
    """`count` elements from `first` on, `step` apart. Where `mask` does not hold, nothing is read and the lane is 0."""
    dtype, lanes, gap = _dtype(array.dtype), count.literal_value, _literal(step).literal_value

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start, empty = builder.gep(args[0], [args[1]]), IRValue(builder, llvm_type(dtype, lanes)(None), dtype)
        if mask is None and abs(gap) <= 4:  # Read the whole stretch, and pick from it.
            offsets = [gap * lane - min(gap * (lanes - 1), 0) for lane in range(lanes)]
            return (
                read(builder, builder.gep(start, [cgutils.intp_t(-offsets[0])]), dtype, max(offsets) + 1)
                .pick(offsets)
                .code
            )
        if gap == 1:
            arguments = [builder.bitcast(start, empty.code.type.as_pointer()), cgutils.int32_t(1), args[4], empty.code]
            kind = ir.FunctionType(empty.code.type, [x.type for x in arguments])
            return builder.call(
                builder.module.declare_intrinsic(f"llvm.masked.load.{empty.suffix}.p0", (), kind), arguments
            )
        result, zero = empty.code, cgutils.alloca_once_value(builder, llvm_type(dtype)(0))
        for lane in range(lanes):
            place, number = builder.gep(start, [cgutils.intp_t(gap * lane)]), cgutils.int32_t(lane)
            place = place if mask is None else builder.select(builder.extract_element(args[4], number), place, zero)
            result = builder.insert_element(result, builder.load(place), number)
        return result

    return Vector(dtype, lanes)(array, types.intp, count, _literal(step), mask or types.none), build


@intrinsic(prefer_literal=True)
def store(typing: Any, array: Any, first: Any, values: Any, step: Any = 1) -> Any:
    """Write the lanes of `values` from `first` on, `step` apart."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start, vector = (
            builder.gep(args[0], [args[1]]),
            IRValue(builder, args[2], values.of).astype(_dtype(array.dtype)),
        )
        if (gap := _literal(step).literal_value) == 1:
            return write(start, vector)
        for lane in range(values.count):
            place = builder.gep(start, [cgutils.intp_t(gap * lane)])
            builder.store(builder.extract_element(vector.code, cgutils.int32_t(lane)), place)

    return types.none(array, types.intp, values, _literal(step)), build
