"""A graph, ordered into instructions for one backend."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gradwalk.engine.backends.instruction import Instruction
from gradwalk.engine.backends.reference import NumPyCall, pending
from gradwalk.engine.backends.simplify import simplify
from gradwalk.engine.core.node import Node


class Program:
    """Computes `outputs` from values for `arguments`, on "numpy", "numba" or "cuda".

    It holds no state between runs, so threads can share it.
    """

    def __init__(self, outputs: Sequence[Node], backend: str, arguments: Sequence[Node] = ()) -> None:
        if backend == "numpy":
            self.instructions: list[Instruction] = [NumPyCall(node) for node in pending(outputs)]
        else:
            copies = simplify(outputs, arguments)
            devices = [node.device for node in outputs]
            outputs, arguments = [copies[node] for node in outputs], [copies[node] for node in arguments]
            self.instructions, outputs = planner(backend)(outputs, devices)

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
        slots = [*values, *self._rest]
        read = slots.__getitem__
        for step, reads, span, finished in self._steps:
            slots[span] = step(list(map(read, reads)))
            for slot in finished:
                slots[slot] = None
        return list(map(read, self._results))


def planner(backend: str) -> Any:
    """The function that orders a graph into instructions. Numba is slow to import, so that waits until now."""
    if backend == "cuda":
        from gradwalk.engine.backends.cuda import plan, runtime

        runtime.check_available()
        return plan.plan
    from gradwalk.engine.backends.cpu import plan as cpu_plan

    return cpu_plan.plan
