"""Raw memory and calls by address, which Numba has no spelling for. Each gives a signature and its LLVM code."""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import intrinsic

WORDS = types.CPointer(types.intp)
KERNEL_ARGUMENTS = (types.intp, types.intp, WORDS)  # Every kernel takes `start`, `stop` and its operands' addresses.


@intrinsic(prefer_literal=True)
def pointer(typing: Any, addresses: Any, position: Any, dtype: Any) -> Any:
    """The memory at `addresses[position]`, as numbers of `dtype`. Indexing it checks nothing."""
    kind = types.CPointer(from_dtype(np.dtype(dtype.literal_value)))

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(builder.load(builder.gep(args[0], [args[1]])), context.get_value_type(kind))

    return kind(WORDS, types.intp, dtype), build


@intrinsic
def words_at(typing: Any, address: Any) -> Any:
    """The memory at `address`, as integers."""
    return WORDS(types.intp), lambda context, builder, _, args: builder.inttoptr(args[0], context.get_value_type(WORDS))


@intrinsic(prefer_literal=True)
def address_on_stack(typing: Any, size: Any) -> Any:
    """The address of `size` bytes that last until the function returns."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        room = cgutils.alloca_once(builder, cgutils.int8_t, size.literal_value)
        room.align = 64
        return builder.ptrtoint(room, cgutils.intp_t)

    return types.intp(size), build


@intrinsic
def fill(typing: Any, array: Any, start: Any, stop: Any, value: Any) -> Any:
    """array[start:stop] = value"""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data if isinstance(array, types.Array) else args[0]
        with cgutils.for_range(builder, args[2], start=args[1]) as loop:
            builder.store(args[3], builder.gep(data, [loop.index]))

    return types.none(array, types.intp, types.intp, array.dtype), build


@intrinsic
def data_address(typing: Any, arrays: Any, position: Any) -> Any:
    """Where the numbers of an array lie, given the `id` of a tuple that holds it. Python takes a microsecond to say."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        python = context.get_python_api(builder)
        item = ir.FunctionType(python.pyobj, [python.pyobj, python.py_ssize_t])
        get_item = cgutils.get_or_insert_function(builder.module, item, "PyTuple_GetItem")
        array = builder.call(get_item, [builder.inttoptr(args[0], python.pyobj), args[1]])
        # NumPy's binary interface puts this address right after the header that every object has.
        return builder.load(cgutils.pointer_add(builder, array, object.__basicsize__, cgutils.intp_t.as_pointer()))

    return types.intp(types.intp, types.intp), build


@intrinsic
def call(typing: Any, address: Any, start: Any, stop: Any, operands: Any) -> Any:
    """Run the compiled kernel at `address`, and return whether it ended without an error."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = context.call_conv.get_function_type(types.none, KERNEL_ARGUMENTS)
        kernel = builder.inttoptr(args[0], kind.as_pointer())
        status, _ = context.call_conv.call_function(builder, kernel, types.none, KERNEL_ARGUMENTS, args[1:])
        return builder.not_(status.is_error)

    return types.boolean(types.intp, *KERNEL_ARGUMENTS), build


def _atomic(operation: str) -> Any:
    @intrinsic
    def change(typing: Any, words: Any, position: Any, value: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.atomic_rmw(operation, builder.gep(args[0], [args[1]]), args[2], "acq_rel")

        return types.intp(WORDS, types.intp, types.intp), build

    return change


# Each returns the old value. A thread that sees the new one also sees all that was written before it.
atomic_add, atomic_set = _atomic("add"), _atomic("xchg")


@intrinsic
def atomic_read(typing: Any, words: Any, position: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(builder.gep(args[0], [args[1]]), "acquire", np.dtype(np.intp).itemsize)

    return types.intp(WORDS, types.intp), build
