"""A graph, ordered into instructions for one backend."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from gradwalk.engine.backends.fusion import Loop, fuse
from gradwalk.engine.backends.reference import NumPyCall, pending
from gradwalk.engine.node import Node
from gradwalk.engine.op import CONSTANT

MOST_COMPILED_OPS = 1000  # In one program, which keeps the first call to seconds. A repeated kernel counts once.


class Instruction(Protocol):
    inputs: Sequence[Node]
    outputs: Sequence[Node]

    def __call__(self, values: list[Any]) -> Sequence[Any]: ...


class Program:
    """Computes `outputs` on "numpy", "numba" or "cuda". What no kernel can express is left to NumPy."""

    def __init__(self, outputs: Sequence[Node], backend: str) -> None:
        self.outputs = outputs
        nodes = _fold_numbers(pending(outputs))
        if backend == "numpy":
            self.instructions: list[Instruction] = [NumPyCall(node) for node in nodes]
        else:
            self.instructions = _with_kernels(fuse(nodes, outputs), kernel_class(backend))

        made = {x for step in self.instructions if not isinstance(step, NumPyCall) for x in step.outputs}
        self.fresh = made.intersection(outputs)  # Outputs that a kernel allocates anew on each run.
        last_use = {node: step for step in self.instructions for node in step.inputs}
        for node in outputs:
            last_use.pop(node, None)
        self._finished: dict[Instruction, list[Node]] = {}
        for node, step in last_use.items():
            self._finished.setdefault(step, []).append(node)

    def run(self, arguments: dict[Node, Any] | None = None) -> list[Any]:
        values = dict(arguments or {})
        with np.errstate(all="ignore"):
            for step in self.instructions:
                results = step([values.get(node, node.value) for node in step.inputs])
                values.update(zip(step.outputs, results, strict=True))
                for node in self._finished.get(step, ()):
                    values.pop(node, None)
        return [values.get(node, node.value) for node in self.outputs]


def kernel_class(backend: str) -> Any:
    """Numba takes a third of a second to import, so it is imported only here, when it is needed."""
    if backend == "cuda":
        from gradwalk.engine.backends.cuda import CudaKernel, check_available

        check_available()
        return CudaKernel
    from gradwalk.engine.backends.cpu import CpuKernel

    return CpuKernel


def _with_kernels(parts: list[Loop | Node], kernel: Any) -> list[Instruction]:
    """A kernel for each loop, as far as the limit on compiling allows. The formulas that do most work come first."""
    kernels = [kernel(part) if isinstance(part, Loop) else None for part in parts]
    work, lengths = Counter[str](), {}
    for made in filter(None, kernels):
        work[made.source] += math.prod(made.loop.shape)
        lengths[made.source] = len(made.loop.nodes)
    chosen, room = set(), MOST_COMPILED_OPS
    for source, _ in work.most_common():
        if lengths[source] <= room:
            chosen.add(source)
            room -= lengths[source]

    instructions: list[Instruction] = []
    for part, made in zip(parts, kernels, strict=True):
        if made and made.source in chosen:
            instructions.append(made)
        else:
            instructions += map(NumPyCall, part.nodes if isinstance(part, Loop) else [part])
    return instructions


def _fold_numbers(nodes: list[Node]) -> list[Node]:
    """Work out arithmetic on plain numbers, such as a mean's 1/n, so that no loop has to wait for it."""
    folded: set[Node] = set()
    with np.errstate(all="ignore"):
        for node in nodes:
            if node.size == 1 and all(x in folded or (x.op is CONSTANT and x.size == 1) for x in node.inputs):
                (node.value,) = NumPyCall(node)([source.value for source in node.inputs])
                folded.add(node)
    return [node for node in nodes if node not in folded]
