"""Choose how each part of a graph runs on the GPU, and move values there and back where needed."""

from __future__ import annotations

import collections
import dataclasses
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from gradwalk.engine.backends import lowering
from gradwalk.engine.backends.compile_budget import over_budget
from gradwalk.engine.backends.cuda import library, runtime
from gradwalk.engine.backends.cuda.kernel import CudaKernel, kernel_source
from gradwalk.engine.backends.device_array import on_host
from gradwalk.engine.backends.emitter import Emitter
from gradwalk.engine.backends.fusion import LONGEST_LOOP, Abilities, Loop
from gradwalk.engine.backends.instruction import Instruction
from gradwalk.engine.backends.loop_body import Body
from gradwalk.engine.backends.reference import NumPyCalls
from gradwalk.engine.backends.schedule import Launch, schedule
from gradwalk.engine.backends.widening import sum_in_float64
from gradwalk.engine.core.builtin_ops import ARGUMENT
from gradwalk.engine.core.node import Node, next_serial
from gradwalk.engine.core.op import Op
from gradwalk.engine.errors import HostFallbackWarning, at_line
from gradwalk.engine.ops.indexing import INDEX, PUT, READ_BACK, SCATTER, SPARSE_LOOKUP
from gradwalk.engine.ops.linalg import MATMUL
from gradwalk.engine.ops.reductions import CUMSUM, MAX, MIN, SUM

ABILITIES = Abilities(
    floats=(np.float16, np.float32, np.float64),
    reductions=(SUM,),
    index_arrays=False,
    read_whole=(MATMUL, MAX, MIN, CUMSUM, INDEX, SPARSE_LOOKUP, SCATTER, PUT, READ_BACK),
)


def plan(outputs: list[Node], devices: Sequence[str]) -> tuple[list[Any], list[Node]]:
    rules: dict[Op, lowering.Lowering] = {
        SUM: sum_in_float64,
        SCATTER: _without_float16,
        CUMSUM: _without_float16,
        PUT: _assign,
    }
    lowered = lowering.lower(outputs, ABILITIES, rules)
    outputs = [lowered.get(node, node) for node in outputs]
    mover = _TransferPlanner()
    for step in _instructions(schedule(outputs, ABILITIES)):
        is_on_host = isinstance(step, NumPyCalls)
        if is_on_host:
            _announce(step.outputs[0])
        host_from = 0 if is_on_host else step.host_from or len(step.inputs)
        step.inputs = [mover.at(x, "cuda" if i < host_from else "cpu") for i, x in enumerate(step.inputs)]
        mover.add(step, "cpu" if is_on_host else "cuda")
    results = [mover.at(node, device) for node, device in zip(outputs, devices, strict=True)]
    return mover.instructions, results


def _instructions(launches: list[Launch]) -> list[Instruction]:
    counts = collections.Counter(launch.part for launch in launches if isinstance(launch.part, Loop))
    bodies = {loop: Body(loop) for loop in counts if loop.shape or len(loop.elements) <= LONGEST_LOOP}
    sources = {loop: kernel_source(body) for loop, body in bodies.items()}
    left_out = over_budget((source, counts[loop] * loop.size) for loop, source in sources.items())

    def on_device(part: Loop | Node, own: dict[Node, Node]) -> Instruction | None:
        if isinstance(part, Node):
            return library.call_for(own[part])
        is_compiled = part in sources and sources[part] not in left_out
        return CudaKernel(bodies[part], sources[part], own) if is_compiled else None

    return [on_device(*launch) or launch.in_numpy() for launch in launches]


def _announce(node: Node) -> None:
    if node.size and not node.weak:
        message = f"{node.op.name} of {node.dtype} has no CUDA kernel here, so NumPy runs it on the host."
        warnings.warn(at_line(message, node.place), HostFallbackWarning, stacklevel=2)


def _without_float16(emit: Emitter, node: Node) -> Node | None:
    """Lower an op that adds up float16 to one in float32. Not every GPU has an atomic add for float16."""
    if node.dtype != np.float16:
        return lowering.RULES[node.op](emit, node) if node.op in lowering.RULES else None
    single = np.dtype(np.float32)
    inputs = emit.cast(node.inputs[0], single), *map(emit.in_memory, node.inputs[1:])
    wide = dataclasses.replace(node, inputs=inputs, dtype=single, serial=next_serial())
    return emit.cast(_without_float16(emit, wide) or wide, node.dtype)


def _assign(emit: Emitter, node: Node) -> Node | None:
    """Lower an assignment. One that is left for the library gets its values in the array's dtype."""
    if node.dtype.kind == "f":
        node.inputs = node.inputs[0], emit.cast(node.inputs[1], node.dtype), *node.inputs[2:]
    return lowering.RULES[PUT](emit, node)


class _TransferPlanner:
    """Builds the list of instructions, with a transfer before the first use of a value on the other side."""

    def __init__(self) -> None:
        self.instructions: list[Any] = []
        self._copies: dict[tuple[Node, str], Node] = {}

    def add(self, step: Any, device: str) -> None:
        self.instructions.append(step)
        self._copies.update({(node, device): node for node in step.outputs})

    def at(self, node: Node, device: str) -> Node:
        if (node, device) not in self._copies:
            copy = self._copies[node, device] = Node(ARGUMENT, (), {}, node.shape, node.dtype, device=device)
            transfer = Transfer(node, copy)
            if node.value is None:
                self.instructions.append(transfer)
            else:
                (copy.value,) = transfer([node.value])
        return self._copies[node, device]


class Transfer(Instruction):
    """Copies a value between the host and the GPU, unless it is an argument that is already there."""

    def __init__(self, source: Node, target: Node) -> None:
        self.inputs, self.outputs = (source,), (target,)
        self.is_fresh = source.op is not ARGUMENT

    def __call__(self, values: list[Any]) -> Sequence[Any]:
        (target,) = self.outputs
        return (runtime.upload(values[0], target.dtype) if target.device == "cuda" else on_host(values[0]),)
