"""The kernels that are not fused loops: matrix products, index arrays, running sums, max and min."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gradwalk.engine.arrays import Shape
from gradwalk.engine.backends.cuda import runtime
from gradwalk.engine.backends.device_array import DeviceArray
from gradwalk.engine.backends.instruction import Instruction
from gradwalk.engine.backends.memory_ops import ALIAS, EMPTY
from gradwalk.engine.core.node import Node
from gradwalk.engine.ops.indexing import INDEX, PUT, READ_BACK, SCATTER, SPARSE_LOOKUP
from gradwalk.engine.ops.linalg import MATMUL
from gradwalk.engine.ops.reductions import CUMSUM, MAX, MIN

HEADER = "from numba import cuda, float32, float64\n\n\n@cuda.jit\n"
EACH = "for i in range(cuda.grid(1), turns, cuda.gridsize(1)):"
CHUNK = 64  # How many elements one thread takes in each round of a max, a min or a running sum.
MOST_TILES = 65_535  # Along one axis of a grid.
INDICES = np.dtype(np.intp)

FILL = f"""{HEADER}def kernel(turns, out):
    {EACH}
        out[i] = 0
"""
GATHER = f"""{HEADER}def kernel(turns, source, positions, out):
    {EACH}
        out[i] = source[positions[i]]
"""
COPY = f"""{HEADER}def kernel(turns, source, out):
    {EACH}
        out[i] = source[i]
"""
WRITE_AT = f"""{HEADER}def kernel(turns, source, origins, out, targets):
    {EACH}
        out[targets[i]] = source[origins[i]]
"""
ADD_AT = f"""{HEADER}def kernel(turns, source, origins, out, targets):
    {EACH}
        cuda.atomic.add(out, targets[i], source[origins[i]])
"""
SCAN_CHUNKS = f"""{HEADER}def kernel(turns, length, inner, source, out, totals):
    chunks = (length + {CHUNK - 1}) // {CHUNK}
    {EACH}
        first = i // inner % chunks * {CHUNK}
        start = i // inner // chunks * length * inner + i % inner
        total = source[start + first * inner]
        out[start + first * inner] = total
        for j in range(first + 1, first + {CHUNK} if first + {CHUNK} < length else length):
            total += source[start + j * inner]
            out[start + j * inner] = total
        totals[i] = total
"""
ADD_EARLIER_CHUNKS = f"""{HEADER}def kernel(turns, length, inner, totals, out):
    chunks = (length + {CHUNK - 1}) // {CHUNK}
    {EACH}
        chunk = i // inner % length // {CHUNK}
        if chunk > 0:
            out[i] += totals[(i // inner // length * chunks + chunk - 1) * inner + i % inner]
"""
EXTREME = f"""{HEADER}def kernel(turns, length, inner, source, out):
    chunks = (length + {CHUNK - 1}) // {CHUNK}
    {EACH}
        first = i // inner % chunks * {CHUNK}
        start = i // inner // chunks * length * inner + i % inner
        best = source[start + first * inner]
        for j in range(first + 1, first + {CHUNK} if first + {CHUNK} < length else length):
            value = source[start + j * inner]
            if value {{beats}} best or value != value:
                best = value
        out[i] = best
"""
# A block of threads copies one tile of each matrix into fast shared memory, and all its threads read it from there.
PRODUCT = f"""{HEADER}def kernel(rows, shared, columns, a, a_starts, b, b_starts, out):
    a_tile = cuda.shared.array(({{tile}}, {{tile}}), {{real}})
    b_tile = cuda.shared.array(({{tile}}, {{tile}}), {{real}})
    x, y, matrix = cuda.threadIdx.x, cuda.threadIdx.y, cuda.blockIdx.z
    row, column = cuda.blockIdx.x * {{tile}} + y, cuda.blockIdx.y * {{tile}} + x
    total = {{real}}(0)
    for first in range(0, shared, {{tile}}):
        a_tile[y, x] = b_tile[y, x] = {{real}}(0)
        if row < rows and first + x < shared:
            a_tile[y, x] = a[a_starts[matrix] + row * shared + first + x]
        if column < columns and first + y < shared:
            b_tile[y, x] = b[b_starts[matrix] + (first + y) * columns + column]
        cuda.syncthreads()
        for k in range({{tile}}):
            total += a_tile[y, k] * b_tile[k, x]
        cuda.syncthreads()
    if row < rows and column < columns:
        out[(matrix * rows + row) * columns + column] = total
"""


def zeros(shape: Shape, dtype: np.dtype) -> DeviceArray:
    out = runtime.empty(shape, dtype)
    runtime.launch(FILL, math.prod(shape), math.prod(shape), out)
    return out


class LibraryCall(Instruction):
    """One node, computed on the device."""

    is_fresh = True

    def __init__(self, node: Node) -> None:
        self.node = node
        self.inputs: Sequence[Node] = node.inputs
        self.outputs: Sequence[Node] = (node,)


class NamedMemory(LibraryCall):
    """New memory, or a stretch of an array's. No kernel runs."""

    is_fresh = False

    def __call__(self, values: list[Any]) -> Sequence[Any]:
        node, start = self.node, self.node.params.get("start", 0)
        if node.op is EMPTY:
            return (runtime.empty(node.shape, node.dtype),)
        memory = values[0].memory if node.size == node.inputs[0].size else values[0].memory[start : start + node.size]
        return (DeviceArray(memory, node.shape, node.dtype),)


class Product(LibraryCall):
    """A matrix product."""

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        a, b = node.inputs
        self.sizes = (a.shape[-2] if a.ndim > 1 else 1), a.shape[-1], (b.shape[-1] if b.ndim > 1 else 1)
        stack = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        self.blocks = math.ceil(self.sizes[0] / runtime.TILE), math.ceil(self.sizes[2] / runtime.TILE), math.prod(stack)
        self.source = PRODUCT.format(tile=runtime.TILE, real=np.promote_types(node.dtype, np.float32))
        starts = (np.arange(0, x.size, math.prod(x.shape[-2:])).reshape(x.shape[:-2]) for x in (a, b))
        self.starts = [runtime.upload(np.broadcast_to(own, stack), own.dtype) for own in starts]

    def __call__(self, values: list[Any]) -> Sequence[Any]:
        out, threads = runtime.empty(self.node.shape, self.node.dtype), (runtime.TILE, runtime.TILE)
        operands = values[0], self.starts[0], values[1], self.starts[1]
        runtime.launch_grid(self.source, self.blocks, threads, *self.sizes, *operands, out)
        return (out,)


class Extreme(LibraryCall):
    """A max or min. Atomic max ignores NaN, so each axis is shortened in rounds instead."""

    def __call__(self, values: list[Any]) -> Sequence[Any]:
        (array,), shape = values, list(self.node.inputs[0].shape)
        source = EXTREME.format(beats=">" if self.node.op is MAX else "<")
        for axis in self.node.params["axis"]:
            while (length := shape[axis]) > 1:
                shape[axis] = math.ceil(length / CHUNK)
                shorter, turns = runtime.empty(tuple(shape), array.dtype), math.prod(shape)
                runtime.launch(source, turns, turns, length, math.prod(shape[axis + 1 :]), array, shorter)
                array = shorter
        return (DeviceArray(array.memory, self.node.shape, self.node.dtype),)


class Scan(LibraryCall):
    """A running sum. Each thread does a chunk, and the running sum of the chunks' totals is then added on."""

    def __call__(self, values: list[Any]) -> Sequence[Any]:
        return (self._scan(values[0], self.node.params["axis"]),)

    def _scan(self, array: DeviceArray, axis: int) -> DeviceArray:
        before, length, after = array.shape[:axis], array.shape[axis], array.shape[axis + 1 :]
        out = runtime.empty(array.shape, array.dtype)
        totals = runtime.empty((*before, math.ceil(length / CHUNK), *after), array.dtype)
        turns, inner = math.prod(totals.shape), math.prod(after)
        runtime.launch(SCAN_CHUNKS, turns, turns, length, inner, array, out, totals)
        if length > CHUNK:
            turns = math.prod(array.shape)
            runtime.launch(ADD_EARLIER_CHUNKS, turns, turns, length, inner, self._scan(totals, axis), out)
        return out


class Gather(LibraryCall):
    """A read at an index that holds arrays."""

    host_from = 1

    def __call__(self, values: list[Any]) -> Sequence[Any]:
        out, turns = runtime.empty(self.node.shape, self.node.dtype), self.node.size
        positions = _positions(self.node.inputs[0].shape, values[1:], self.node.params["key"])
        runtime.launch(GATHER, turns, turns, values[0], runtime.upload(positions, INDICES), out)
        return (out,)


class ScatterAdd(LibraryCall):
    """Zeros with values added at an index: the gradient of a Gather."""

    host_from = 1

    def __call__(self, values: list[Any]) -> Sequence[Any]:
        positions, picks = _pairs(self.node, self.node.shape, values[0].shape, values[1:], overwrites=False)
        return (_move(ADD_AT, values[0], picks, zeros(self.node.shape, self.node.dtype), positions),)


class Assign(LibraryCall):
    """A copy with values written at an index that holds arrays or a mask."""

    host_from = 2

    def __call__(self, values: list[Any]) -> Sequence[Any]:
        out, turns = runtime.empty(self.node.shape, self.node.dtype), self.node.size
        runtime.launch(COPY, turns, turns, values[0], out)
        positions, picks = _pairs(self.node, self.node.shape, values[1].shape, values[2:], overwrites=True)
        return (_move(WRITE_AT, values[1], picks, out, positions),)


class ReadBack(LibraryCall):
    """The gradient of values that were written or added under a mask."""

    host_from = 1

    def __call__(self, values: list[Any]) -> Sequence[Any]:
        node = self.node
        positions, picks = _pairs(node, values[0].shape, node.shape, values[1:], node.params["overwrites"])
        return (_move(ADD_AT, values[0], positions, zeros(node.shape, node.dtype), picks),)


def _positions(shape: Shape, arrays: list[Any], key: tuple[Any, ...]) -> np.ndarray:
    """Where in flat memory an index points. NumPy works that out, so its rules and its errors hold."""
    grids = np.indices(shape, sparse=True) if shape else [np.zeros((), np.intp)]
    steps = (grid * math.prod(shape[axis + 1 :]) for axis, grid in enumerate(grids))
    return np.asarray(sum(INDEX.forward(np.broadcast_to(step, shape), *arrays, key=key) for step in steps))


def _pairs(node: Node, shape: Shape, of_values: Shape, arrays: list[Any], overwrites: bool) -> tuple[Any, Any]:
    """Each position that the node's index points to, and which of the values goes there. The last write lasts."""
    positions = _positions(shape, arrays, node.params["key"])
    picks = np.empty_like(positions)
    picks[...] = np.arange(math.prod(of_values)).reshape(of_values)
    positions, picks = np.ravel(positions)[::-1], np.ravel(picks)[::-1]
    kept = np.unique(positions, return_index=True)[1] if overwrites else slice(None)
    return positions[kept], picks[kept]


def _move(kernel: str, source: DeviceArray, origins: np.ndarray, out: DeviceArray, targets: np.ndarray) -> DeviceArray:
    if turns := len(origins):
        origins_there, targets_there = runtime.upload(origins, INDICES), runtime.upload(targets, INDICES)
        runtime.launch(kernel, turns, turns, source, origins_there, out, targets_there)
    return out


def call_for(node: Node) -> Instruction | None:
    """The instruction that computes `node` on the device, or None if there is none."""
    if node.op in (ALIAS, EMPTY):
        return NamedMemory(node)
    if not node.size or not node.inputs[0].size:
        return None
    if node.op in (INDEX, SPARSE_LOOKUP):
        return Gather(node)
    if node.op is PUT and node.inputs[1].dtype == node.dtype:
        return Assign(node)
    if node.dtype.kind != "f":
        return None
    if node.op is MATMUL and all(x.dtype.kind == "f" for x in node.inputs):
        product = Product(node)
        return product if max(product.blocks[1:]) <= MOST_TILES else None
    kind = {MAX: Extreme, MIN: Extreme, SCATTER: ScatterAdd, READ_BACK: ReadBack, CUMSUM: Scan}.get(node.op)
    return kind(node) if kind else None
