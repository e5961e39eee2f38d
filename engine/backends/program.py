"""A graph, ordered into instructions for one backend."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from gradwalk.engine.backends.instruction import Instruction
from gradwalk.engine.backends.reference import NumPyCall, pending
from gradwalk.engine.backends.simplify import simplify
from gradwalk.engine.core.node import Node
from gradwalk.engine.ops.movement import TRANSPOSE

LARGE_ARRAY = 10_000  # Elements. A smaller argument is just copied into rows.


class Program:
    """Computes `outputs` from values for `arguments`, on "numpy", "numba" or "cuda".

    It holds no state between runs, so threads can share it. `examples` are values for the first arguments. The
    program is fastest for values that are laid out as those are. `after_numpy` says that each run will follow a
    forward pass in NumPy.
    """

    def __init__(
        self,
        outputs: Sequence[Node],
        backend: str,
        arguments: Sequence[Node] = (),
        examples: Sequence[Any] = (),
        after_numpy: bool = False,
    ) -> None:
        self._transposed = [i for i, x in enumerate(examples) if backend == "numba" and _lies_by_columns(x)]
        if backend == "numpy":
            self.instructions: list[Instruction] = [NumPyCall(node) for node in pending(outputs)]
        else:
            copies = simplify(outputs, arguments)
            devices = [node.device for node in outputs]
            outputs, arguments = [copies[node] for node in outputs], [copies[node] for node in arguments]
            for position in self._transposed:
                arguments[position] = _as_transpose(arguments[position])
            self.instructions, outputs = _plan(outputs, devices, backend, after_numpy)

        # Each value has a slot in a list: the arguments, then each instruction's results, then what is known.
        slots = {node: slot for slot, node in enumerate(arguments)}
        count, last_use, spans = len(arguments), {}, []
        for number, step in enumerate(self.instructions):
            spans.append(slice(count, count + len(step.outputs)))
            slots.update(zip(step.outputs, range(count, spans[-1].stop), strict=True))
            count = spans[-1].stop
            last_use.update(dict.fromkeys(step.inputs, number))
        known = [node for node in dict.fromkeys([*last_use, *outputs]) if node not in slots]
        slots.update(zip(known, range(count, count + len(known)), strict=True))
        self._rest = [None] * (count - len(arguments)) + [node.value for node in known]

        finished: list[list[int]] = [[] for _ in self.instructions]
        for node in last_use.keys() - {*outputs, *arguments, *known}:
            finished[last_use[node]].append(slots[node])
        reads = [[slots[node] for node in step.inputs] for step in self.instructions]
        self._steps = list(zip(self.instructions, reads, spans, finished, strict=True))
        self._is_silent = all(step.is_silent for step in self.instructions)
        self._results = [slots[node] for node in outputs]
        fresh = {node for step in self.instructions if step.is_fresh for node in step.outputs}
        fresh.difference_update(*(step.views for step in self.instructions))
        first_at = {node: position for position, node in reversed(list(enumerate(outputs)))}
        # Results that may share memory with an argument, a constant or each other.
        self.shared = [i for i, node in enumerate(outputs) if node.shape and (node not in fresh or first_at[node] != i)]
        # Single numbers that may come as 0-d arrays or Python floats, and not as NumPy scalars.
        exact = {node for step in self.instructions if step.gives_scalars for node in step.outputs}
        self.loose_numbers = [i for i, node in enumerate(outputs) if not node.shape and node not in exact]

    def run(self, values: Sequence[Any] = ()) -> list[Any]:
        if self._is_silent:  # Silencing NumPy would take a twentieth of a small program's time.
            return self._run(values)
        with np.errstate(all="ignore"):
            return self._run(values)

    def _run(self, values: Sequence[Any]) -> list[Any]:
        slots: list[Any] = [*values, *self._rest]
        for position in self._transposed:
            slots[position] = slots[position].T
        read = slots.__getitem__
        for step, reads, span, finished in self._steps:
            slots[span] = step(list(map(read, reads)))
            for slot in finished:
                slots[slot] = None
        return list(map(read, self._results))


def _lies_by_columns(x: Any) -> bool:
    """Whether `x` is a large array in Fortran order, as a transpose or a table from pandas is."""
    return isinstance(x, np.ndarray) and x.size >= LARGE_ARRAY and x.flags.fnc


def _as_transpose(argument: Node) -> Node:
    """Turn `argument` into the transpose of a new one, and return that. Kernels can then read it where it lies."""
    source = dataclasses.replace(argument, shape=argument.shape[::-1])
    argument.op, argument.inputs = TRANSPOSE, (source,)
    argument.params = {"axes": tuple(reversed(range(argument.ndim)))}
    return source


def _plan(outputs: list[Node], devices: list[str], backend: str, after_numpy: bool) -> tuple[list[Any], list[Node]]:
    """Order a graph into instructions. Numba is slow to import, so that waits until now."""
    if backend == "cuda":
        from gradwalk.engine.backends.cuda import plan

        check_cuda()
        return plan.plan(outputs, devices)
    from gradwalk.engine.backends.cpu import plan as cpu_plan

    return cpu_plan.plan(outputs, after_numpy)


def check_cuda() -> None:
    """Raise unless there is a GPU, or its simulator."""
    from gradwalk.engine.backends.cuda import runtime

    runtime.check_available()
