"""The innermost step of a matrix product: one small block of the result, added up in registers."""

from __future__ import annotations

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.numpy_support import as_dtype

from gradwalk.engine.backends.cpu import vectors
from gradwalk.engine.backends.cpu.ir_value import IRValue, llvm_type, where


@intrinsic(prefer_literal=True)
def multiply_block(typing: Any, a: Any, b: Any, out: Any, extent: Any, adds: Any, height: Any, width: Any) -> Any:
    """Store, or add, the product of `height` rows of `a` and `width` columns of `b`.

    Each matrix is a tuple: its memory, where the block starts, and the step from row to row. For `a` the step from
    column to column follows. `extent` has the rows that are left, and the length of the shared axis. A row past the last
    repeats the last, so one piece of code serves every height.
    """
    dtype, columns = as_dtype(out[0].dtype), width.literal_value
    lanes = min(vectors.REGISTER // dtype.itemsize, columns)
    firsts = [
        cgutils.intp_t(min(first, columns - lanes)) for first in range(0, columns, lanes)
    ]  # One for each register.

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        left, right, result, (rows, depth) = (cgutils.unpack_tuple(builder, x) for x in args[:4])

        def row_of(matrix: Any, row: Any) -> Any:
            return builder.gep(matrix[0], [builder.add(matrix[1], builder.mul(matrix[2], row))])

        def registers_of(matrix: Any, row: Any) -> list[Any]:
            return [builder.gep(row_of(matrix, row), [first]) for first in firsts]

        last = IRValue(builder, rows, int) - 1
        numbers = [where(last < row, last, row).code for row in range(height.literal_value)]
        sums = {
            place: cgutils.alloca_once_value(builder, llvm_type(dtype, lanes)(None))
            for row in numbers
            for place in registers_of(result, row)
        }
        with builder.if_then(args[4]):
            for place, total in sums.items():
                builder.store(vectors.read(builder, place, dtype, lanes).code, total)
        with cgutils.for_range(builder, depth) as loop:
            across = [vectors.read(builder, place, dtype, lanes) for place in registers_of(right, loop.index)]
            column, totals = builder.mul(loop.index, left[3]), iter(sums.values())
            for row in numbers:
                factor = IRValue(builder, builder.load(builder.gep(row_of(left, row), [column])), dtype).spread(lanes)
                for vector, total in zip(across, totals, strict=False):
                    builder.store(factor.call("fmuladd", vector, vector.new(builder.load(total))).code, total)
        for place, total in sums.items():
            vectors.write(place, IRValue(builder, builder.load(total), dtype))

    def with_plain_integers(kinds: Any) -> Any:
        return types.Tuple([types.intp if isinstance(kind, types.Integer) else kind for kind in kinds])

    return types.none(*map(with_plain_integers, (a, b, out, extent)), types.boolean, height, width), build
