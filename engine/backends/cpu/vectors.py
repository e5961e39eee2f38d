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
from numba import config, from_dtype, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numba.np.numpy_support import as_dtype

from gradwalk.engine.backends.cpu import ir_value, vector_math
from gradwalk.engine.backends.cpu.ir_value import BOOL, IRValue, llvm_type

_features = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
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


def _in_floats(kinds: Any) -> np.dtype:
    """The dtype that arithmetic is done in: that of the vectors, if they hold floats."""
    floats = [kind for kind in kinds if _dtype(kind).kind == "f"]
    deciding = [kind for kind in floats if isinstance(kind, Vector)] or floats
    return np.result_type(*map(_dtype, deciding)) if deciding else np.dtype(float)


def _in_common(kinds: Any) -> np.dtype:
    return _dtype(kinds[0]) if len(set(map(_dtype, kinds))) == 1 else _in_floats(kinds)


def _define(key: Any, write: Callable[..., IRValue], arity: int, dtype_of: Any = _in_floats, gives: Any = None) -> Any:
    """Teach Numba the operator `key`, or a new function of that name. `write` gets the operands in one dtype."""
    is_operator, conditions = not isinstance(key, str), int(key == "where")
    key = key if is_operator else lambda *operands: None  # Numba needs an object to know it by.

    def result(first: Any, second: Any = None, third: Any = None) -> Any:
        kinds = [first, second, third][:arity]
        are_numbers = all(isinstance(x, Vector | types.Number | types.Boolean) for x in kinds)
        is_ours = are_numbers and (_count(kinds) or not is_operator)
        return _kind(gives or dtype_of(kinds[conditions:]), _count(kinds)) if is_ours else None

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kinds = signature.args
        dtypes = [BOOL] * conditions + [dtype_of(kinds[conditions:])] * (arity - conditions)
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
    _define(_key, _key, 2, _in_common, BOOL)
for _key in operator.and_, operator.or_:
    _define(_key, _key, 2, lambda kinds: BOOL)
_define(operator.neg, operator.neg, 1)
_define(operator.invert, operator.invert, 1, lambda kinds: BOOL)

SERIES = ["exp", "expm1", "log", "log1p", "tanh", "sin", "cos"]
DTYPES = ["bool_", "float32", "float64", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))]
# The functions that a kernel can import from here.
FUNCTIONS = {
    **{name: _define(name, getattr(vector_math, name), 1) for name in SERIES},
    **{name: _define(name, operator.methodcaller("call", name), 1) for name in ("sqrt", "fabs", "floor", "ceil")},
    **{name: _define(name, lambda x: x, 1, lambda _, to=name: np.dtype(to)) for name in DTYPES},
    "pow": _define("pow", vector_math.pow, 2),
    "copysign": _define("copysign", lambda x, y: x.call("copysign", y), 2),
    "isnan": _define("isnan", lambda x: x != x, 1, gives=BOOL),
    "isinf": _define("isinf", lambda x: abs(x) == math.inf, 1, gives=BOOL),
    "isfinite": _define("isfinite", lambda x: abs(x) < math.inf, 1, gives=BOOL),
    "where": _define("where", ir_value.where, 3, _in_common),
    "larger": _define("larger", lambda best, x: ir_value.where((x > best) | (x != x), x, best), 2, _in_common),
    "smaller": _define("smaller", lambda best, x: ir_value.where((x < best) | (x != x), x, best), 2, _in_common),
}
globals().update(FUNCTIONS)
smaller = FUNCTIONS["smaller"]  # Numba's own `min` would have to be compiled first.


def _across_lanes(write: Callable[[IRValue], IRValue]) -> Any:
    @intrinsic
    def combine(typing: Any, x: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return write(IRValue(builder, args[0], x.of)).code

        return from_dtype(x.of)(x), build

    return combine


def _unless_nan(x: IRValue, best: IRValue) -> IRValue:
    return ir_value.where((x != x).reduce("or"), math.nan, best)


any_lane = _across_lanes(lambda x: x.reduce("or"))
sum_of_lanes = _across_lanes(lambda x: x.reduce("fadd", -0.0, flags=["reassoc"]))
max_of_lanes = _across_lanes(lambda x: _unless_nan(x, x.reduce("fmax", flags=["nnan"])))
min_of_lanes = _across_lanes(lambda x: _unless_nan(x, x.reduce("fmin", flags=["nnan"])))


@intrinsic(prefer_literal=True)
def spread(typing: Any, x: Any, count: Any) -> Any:
    """`x` in each of `count` lanes."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return IRValue(builder, args[0], _dtype(x)).spread(count.literal_value).code

    return Vector(_dtype(x), count.literal_value)(x, count), build


@intrinsic
def each(typing: Any, function: Any, x: Any, y: Any = None) -> Any:
    """A function of single numbers, such as `erf`, applied to one lane after another."""
    kinds = [x] if y is None else [x, y]
    dtype, count = _in_floats(kinds), _count(kinds)
    on_numbers = function.get_call_type(typing, (from_dtype(dtype),) * len(kinds), {})

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        given = [IRValue(builder, value, _dtype(kind)) for value, kind in zip(args[1:], kinds, strict=False)]
        vectors, real = [x.astype(dtype).spread(count or 1).code for x in given], from_dtype(dtype)
        result = cgutils.alloca_once(builder, vectors[0].type)
        numbers = builder.bitcast(result, llvm_type(dtype).as_pointer())
        with cgutils.for_range(builder, cgutils.intp_t(count or 1)) as loop:
            lanes = zip([builder.extract_element(x, loop.index) for x in vectors], on_numbers.args, strict=True)
            operands = [context.cast(builder, lane, real, wanted) for lane, wanted in lanes]
            value = context.get_function(function, on_numbers)(builder, operands)
            value = context.cast(builder, value, on_numbers.return_type, real)
            builder.store(value, builder.gep(numbers, [loop.index]))
        return builder.load(result if count else numbers)

    return _kind(dtype, count)(function, x, y or types.none), build
