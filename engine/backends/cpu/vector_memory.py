"""Load vectors from memory, and store them. Each function gives Numba a signature and its LLVM code."""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.numpy_support import as_dtype

from gradwalk.engine.backends.cpu.ir_value import BOOL, IRValue, llvm_type
from gradwalk.engine.backends.cpu.vectors import Vector

NEAR = 4  # For lanes up to this far apart, the whole stretch is read and they are picked from it.


def read(builder: Any, pointer: Any, dtype: np.dtype, count: int | None = None) -> IRValue:
    """The number at `pointer`, or a vector of `count`."""
    typed = builder.bitcast(pointer, llvm_type(dtype, count).as_pointer())
    return IRValue(builder, builder.load(typed, align=1), dtype)


def write(pointer: Any, x: IRValue) -> None:
    x.builder.store(x.code, x.builder.bitcast(pointer, x.code.type.as_pointer()), align=1)


def _literal(step: Any) -> Any:
    """The type that stands for this one number, also if it is a default. Numba tells its code apart by the types."""
    return types.literal(step) if isinstance(step, int) else step


@intrinsic(prefer_literal=True)
def inside(typing: Any, first: Any, count: Any, step: Any, size: Any) -> Any:
    """For the `count` positions from `first` on, `step` apart, whether `0 <= position < size`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes, dtype = count.literal_value, np.dtype(np.uint32 if size.literal_value < 2**30 else np.uint64)
        start = IRValue(builder, args[0], np.intp).astype(dtype).spread(lanes)
        offsets = start.new(llvm_type(dtype, lanes)([step.literal_value * lane for lane in range(lanes)]))
        return (start + offsets < size.literal_value).code  # Without a sign, a negative position is huge.

    return Vector(BOOL, count.literal_value)(types.intp, count, step, size), build


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, first: Any, count: Any, step: Any = 1, mask: Any = None) -> Any:
    """`count` elements from `first` on, `step` apart. Where `mask` does not hold, nothing is read and the lane is 0."""
    dtype, lanes, gap = as_dtype(array.dtype), count.literal_value, _literal(step).literal_value

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start, zeros = builder.gep(args[0], [args[1]]), IRValue(builder, llvm_type(dtype, lanes)(None), dtype)
        if mask is None and abs(gap) <= NEAR:
            lowest = min(gap * (lanes - 1), 0)
            stretch = read(builder, builder.gep(start, [cgutils.intp_t(lowest)]), dtype, abs(gap) * (lanes - 1) + 1)
            return stretch.pick([gap * lane - lowest for lane in range(lanes)]).code
        if gap == 1:
            arguments = [builder.bitcast(start, zeros.code.type.as_pointer()), cgutils.int32_t(1), args[4], zeros.code]
            kind = ir.FunctionType(zeros.code.type, [x.type for x in arguments])
            masked_load = builder.module.declare_intrinsic(f"llvm.masked.load.{zeros.suffix}.p0", (), kind)
            return builder.call(masked_load, arguments)
        result, zero = zeros.code, cgutils.alloca_once_value(builder, llvm_type(dtype)(0))
        for lane in range(lanes):
            place, number = builder.gep(start, [cgutils.intp_t(gap * lane)]), cgutils.int32_t(lane)
            place = place if mask is None else builder.select(builder.extract_element(args[4], number), place, zero)
            result = builder.insert_element(result, builder.load(place), number)
        return result

    return Vector(dtype, lanes)(array, types.intp, count, _literal(step), mask or types.none), build


@intrinsic(prefer_literal=True)
def store(typing: Any, array: Any, first: Any, values: Any, step: Any = 1) -> Any:
    """Write the lanes of `values` from `first` on, `step` apart."""
    gap = _literal(step).literal_value

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start = builder.gep(args[0], [args[1]])
        vector = IRValue(builder, args[2], values.of).astype(as_dtype(array.dtype))
        if gap == 1:
            write(start, vector)
            return
        for lane in range(values.count):
            place = builder.gep(start, [cgutils.intp_t(gap * lane)])
            builder.store(builder.extract_element(vector.code, cgutils.int32_t(lane)), place)

    return types.none(array, types.intp, values, _literal(step)), build
