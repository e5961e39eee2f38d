"""The loops of a matrix product, and their innermost step: one small block of the result, added up in registers.

The loops count in bytes and read their sizes from a table, so they are compiled once for all shapes and dtypes.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from gradwalk.engine.backends.cpu.ir_value import IRValue, llvm_type, where
from gradwalk.engine.backends.cpu.pointers import WORDS, address_on_stack, call, words_at
from gradwalk.engine.backends.cpu.vector_memory import read, write
from gradwalk.engine.backends.cpu.vectors import REGISTER, smaller

STRIP = 16_384  # Bytes. So much of `b` stays in the fastest cache.
BYTE = np.dtype(np.uint8)
# The operands of a product, its table of sizes, and the description of a block. Steps are in bytes.
A, B, OUT, SIZES, STARTS, BLOCK_KERNEL = range(6)
M, K, ROW_BYTES, A_ROW, A_COLUMN, B_ROW, SPLITS_SUM, SCALE, DEPTH, WIDTH_BYTES = range(10)
LEFT, LEFT_ROW, LEFT_COLUMN, RIGHT, RIGHT_ROW, RESULT, RESULT_ROW, ADDS = range(8)


def multiply(start: int, stop: int, operands: Any) -> None:
    """Compute some rows of a stack of products, or else some terms of the sums of a single product."""
    sizes, starts = words_at(operands[SIZES]), words_at(operands[STARTS])
    strip, block = address_on_stack(STRIP), words_at(address_on_stack(64))
    m, row_bytes, width, b_row = sizes[M], sizes[ROW_BYTES], sizes[WIDTH_BYTES], sizes[B_ROW]
    first, last, row, last_row = 0, sizes[K], start * sizes[SCALE], stop * sizes[SCALE]
    if sizes[SPLITS_SUM]:
        first, last, row, last_row = start, stop, 0, m
    block[LEFT_ROW], block[LEFT_COLUMN], block[RESULT_ROW] = sizes[A_ROW], sizes[A_COLUMN], row_bytes
    column, term = 0, first
    while row < last_row:  # Each turn takes a strip of `b`, and runs down the rows of `a` with it.
        matrix = row // m
        rows, depth = smaller((matrix + 1) * m, last_row) - row, smaller(last - term, sizes[DEPTH])
        j = smaller(column, row_bytes - width)  # The last strip is moved back to end with the row.
        block[LEFT] = operands[A] + starts[2 * matrix] + (row - matrix * m) * sizes[A_ROW] + term * sizes[A_COLUMN]
        block[RIGHT], block[RIGHT_ROW] = operands[B] + starts[2 * matrix + 1] + term * b_row + j, b_row
        block[RESULT], block[ADDS] = operands[OUT] + row * row_bytes + j, term - first
        if (rows > 16) & (depth * b_row > 2 * STRIP) & (width % REGISTER == 0):
            copy_rows(block[RIGHT], b_row, strip, width, depth)  # Rows that lie far apart would evict each other.
            block[RIGHT], block[RIGHT_ROW] = strip, width
        call(operands[BLOCK_KERNEL], rows, depth, block)
        term += depth
        if term == last:
            term, column = first, column + width
        if column >= row_bytes:
            column, row = 0, row + rows


@intrinsic
def copy_rows(typing: Any, source: Any, step: Any, target: Any, width: Any, count: Any) -> Any:
    """Copy `count` rows that lie `step` bytes apart, and are some whole registers wide, next to each other."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        source, step, target, width, count = (IRValue(builder, x, np.intp) for x in args)
        offsets = cgutils.for_range_slice(builder, cgutils.intp_t(0), width.code, cgutils.intp_t(REGISTER))
        with cgutils.for_range(builder, count.code) as rows, offsets as (at, _):
            row, offset = count.new(rows.index), count.new(at)
            write(_at(target + row * width + offset), read(builder, _at(source + row * step + offset), BYTE, REGISTER))

    return types.none(*[types.intp] * 5), build


@intrinsic(prefer_literal=True)
def multiply_strip(typing: Any, rows: Any, depth: Any, block: Any, name: Any, height: Any, width: Any) -> Any:
    """Store, or add, the product of some `rows` of one matrix and `width` columns of the other.

    It takes `height` rows at a time. If fewer are left, the last is done several times.
    """
    dtype, columns = np.dtype(name.literal_value), width.literal_value
    lanes = min(REGISTER // dtype.itemsize, columns)
    offsets = [min(first, columns - lanes) * dtype.itemsize for first in range(0, columns, lanes)]  # Of each register.

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        fields = [read(builder, builder.gep(args[2], [cgutils.intp_t(i)]), np.dtype(np.intp)) for i in range(ADDS + 1)]
        last, step = IRValue(builder, args[0], np.intp) - 1, cgutils.intp_t(height.literal_value)
        with cgutils.for_range_slice(builder, cgutils.intp_t(0), args[0], step) as (top, _):
            rows = [last.new(top) + row for row in range(height.literal_value)]
            one_block(builder, fields, [where(last < row, last, row) for row in rows], args[1])

    def one_block(builder: Any, fields: list[IRValue], rows: list[IRValue], depth: Any) -> None:
        places = [_at(fields[RESULT] + row * fields[RESULT_ROW] + offset) for row in rows for offset in offsets]
        sums = [cgutils.alloca_once_value(builder, llvm_type(dtype, lanes)(None)) for _ in places]
        lefts = [fields[LEFT] + row * fields[LEFT_ROW] for row in rows]
        with cgutils.for_range(builder, depth) as loop:
            term, totals = rows[0].new(loop.index), iter(sums)
            rights = [read(builder, _at(fields[RIGHT] + term * fields[RIGHT_ROW] + x), dtype, lanes) for x in offsets]
            for left in lefts:
                factor = read(builder, _at(left + term * fields[LEFT_COLUMN]), dtype).spread(lanes)
                for right, total in zip(rights, totals, strict=False):
                    builder.store(factor.call("fmuladd", right, right.new(builder.load(total))).code, total)
        with builder.if_then((fields[ADDS] != 0).code):  # Adding the earlier terms last keeps a long sum from drifting.
            for place, total in zip(places, sums, strict=True):
                builder.store(builder.fadd(read(builder, place, dtype, lanes).code, builder.load(total)), total)
        for place, total in zip(places, sums, strict=True):
            write(place, IRValue(builder, builder.load(total), dtype))

    return types.none(types.intp, types.intp, WORDS, name, height, width), build


def _at(address: IRValue) -> Any:
    return address.builder.inttoptr(address.code, cgutils.voidptr_t)
