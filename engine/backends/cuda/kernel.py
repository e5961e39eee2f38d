"""A fused loop for the GPU: the same body as on the CPU, with the turns shared among threads."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gradwalk.engine.backends.cuda import library, runtime
from gradwalk.engine.backends.instruction import Instruction
from gradwalk.engine.backends.kernel_text import guarded, imports, indent, spell, type_name
from gradwalk.engine.backends.loop_body import Body
from gradwalk.engine.backends.memory_ops import UPDATE, region
from gradwalk.engine.core.node import Node
from gradwalk.engine.ops.reductions import SUM


def kernel_source(body: Body) -> str:
    """The kernel takes its number of turns, its arrays, and for each update the place at which that starts."""
    before: list[str] = []
    turn, after, starts = _counters(body.sizes), [], []
    for address, name in body.loads.items():
        index, dtype = body.index(address), address.array.dtype
        text = f"{body.names[address.array]}[{spell(index)}]"
        text = guarded(f"float32({text})" if dtype == np.float16 else text, body.merged_bounds(address.bounds), dtype)
        (turn if index.steps or address.bounds else before).append(f"{name} = {text}")
    for name, template, operands, node, bounds in body.statements:
        text = guarded(template.format(*operands), body.merged_bounds(bounds), node.dtype)
        turn.append(f"{name} = {text}  # {node.op.name}")
    for number, (address, value, combine) in enumerate(body.writes):
        node, name, place = address.array, body.names[address.array], spell(body.index(address))
        if node.op is UPDATE:
            starts.append(f"start{number}")
            place = f"{starts[-1]} + {place}"
        if not combine:
            turn.append(f"{name}[{place}] = {f'float16({value})' if node.dtype == np.float16 else value}")
        elif body.index(address).steps:
            turn.append(f"cuda.atomic.add({name}, {place}, {type_name(node.dtype)}({value}))")
        else:  # Each thread adds up its own turns first.
            before.append(f"part{number} = {type_name(np.promote_types(node.inputs[0].dtype, np.float32))}(0)")
            turn.append(f"part{number} += {value}")
            after.append(f"cuda.atomic.add({name}, {place}, {type_name(node.dtype)}(part{number}))")

    lines = [*before, "for turn in range(cuda.grid(1), turns, cuda.gridsize(1)):", *indent(turn), *after]
    # The simulator runs this as Python, where math.log(0) would raise.
    header = imports(lines, lambda name: "math" if hasattr(math, name) and not runtime.SIMULATED else None)
    signature = f"def kernel({', '.join(['turns', *body.names.values(), *starts])}):"
    return "\n".join(["from numba import cuda", *header, "", "", "@cuda.jit", signature, *indent(lines), ""])


def _counters(sizes: list[int]) -> list[str]:
    lines, stride = [], 1
    for counter in reversed(range(len(sizes))):
        quotient = "turn" if stride == 1 else f"turn // {stride}"
        lines.append(f"i{counter} = {quotient}" + (f" % {sizes[counter]}" if counter else ""))
        stride *= sizes[counter]
    return lines


class CudaKernel(Instruction):
    """One launch of a fused loop on the GPU. `own` gives this launch's node for each of the body's."""

    is_fresh = True

    def __init__(self, body: Body, source: str, own: dict[Node, Node]) -> None:
        self.body, self.source = body, source
        self.outputs = [own[node] for node in body.outputs]
        updates = [node for node in self.outputs if node.op is UPDATE]
        self._starts = [region(node)[0] for node in updates]
        bases = [node.inputs[0] for node in updates if node.inputs[0] not in updates]
        self._sources = self.inputs = [*(own[node] for node in body.inputs), *bases]

    def __call__(self, values: list[Any]) -> Sequence[Any]:
        known, size = dict(zip(self._sources, values, strict=True)), self.body.loop.size
        for x in self.outputs:
            allocate = library.zeros if x.op is SUM else runtime.empty
            known[x] = known[x.inputs[0]] if x.op is UPDATE else allocate(x.shape, x.dtype)
        outputs = [known[x] for x in self.outputs]
        runtime.launch(self.source, size, size, *values[: len(self.body.inputs)], *outputs, *self._starts)
        return outputs
