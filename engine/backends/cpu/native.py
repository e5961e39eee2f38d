"""Many steps as one instruction, which enters compiled code once."""

from __future__ import annotations

import collections
import itertools
import operator
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from gradwalk.engine.backends import buffers
from gradwalk.engine.backends.cpu import driver, threads
from gradwalk.engine.backends.cpu.compiling import for_python
from gradwalk.engine.backends.cpu.routine import Routine
from gradwalk.engine.backends.cpu.stages import RoutineCall, access, into_stages
from gradwalk.engine.backends.cpu.table import Table
from gradwalk.engine.backends.instruction import Instruction
from gradwalk.engine.backends.memory_ops import ALIAS, UPDATE, region
from gradwalk.engine.backends.schedule import Launch
from gradwalk.engine.core.node import Node

THREAD_COST = 100_000  # Cycles of tiled work that make it worth waking one more thread.
IN_ROWS = itertools.repeat("C")


class NativeRun(Instruction):
    """Runs some launches from a table, and gives those of their results that are `needed`.

    A launch with no routine only names some memory. Compiled code is handed one tuple of arrays: scratch memory, the
    inputs, and room for the results. Single numbers travel together, in one array for each dtype.
    """

    is_fresh = is_silent = gives_scalars = True

    def __init__(
        self, steps: Sequence[tuple[Launch, Routine | None]], needed: Collection[Node], use_threads: bool
    ) -> None:
        self._launches = [launch for launch, _ in steps]
        self._places: dict[Node, tuple[Node, int]] = {}  # For each result, whose memory it lies in, and from where.
        self.stages = into_stages([call for launch, routine in steps if (call := self._bind(launch, routine))])
        self._given: dict[Node, tuple[int, int]] = {}  # The same for the arrays of the tuple, counted after scratch.
        results = [node for node in self._places if node in needed]
        count = self._arrange_results(results, self._arrange_inputs(results))
        calls = [call for stage in self.stages for call in stage.calls]
        self._may_give_up = any(call.routine.may_give_up for call in calls)
        written = {x.array for call in calls for x in call.accesses if x.is_written}
        # To do the work again, NumPy needs the inputs as they were.
        self._take: Any = _copy if self._may_give_up and not written.isdisjoint(self.inputs) else np.asarray

        tiled_cost = sum(call.routine.cost for stage in self.stages if stage.tiles > 1 for call in stage.calls)
        self.threads = min(
            threads.COUNT if use_threads else 1,
            max([1, *(x.tiles for x in self.stages)]),
            1 + int(tiled_cost // THREAD_COST),
        )
        self._team_size = threads.COUNT if self.threads > 1 else 1
        self.table, self._run = Table(self.stages, self._given, count, self._team_size), for_python(driver.run)
        self._new_scratch = buffers.allocator((self.table.scratch,), np.dtype(np.uint8))

    def _bind(self, launch: Launch, routine: Routine | None) -> RoutineCall | None:
        for node in launch.outputs:
            array, start = self._place(node.inputs[0]) if node.op in (ALIAS, UPDATE) else (node, 0)
            self._places[node] = array, start + (node.params["start"] if node.op is ALIAS else 0)
        if routine is None:
            return None
        accesses = []
        for operand in routine.operands:
            node = launch.own.get(operand.node, operand.node)
            array, start = self._place(node)
            start += region(node)[0] if operand.is_written and node.op is UPDATE and len(node.inputs) == 2 else 0
            accesses.append(access(routine, operand, array, start))
        return RoutineCall(routine, accesses)

    def _place(self, node: Node) -> tuple[Node, int]:
        return self._places.get(node) or (node, 0)

    def _arrange_inputs(self, results: list[Node]) -> int:
        """Choose the inputs and their places in the tuple, and return how many places they take."""
        shown = {self._places[node][0] for node in results}
        sources = dict.fromkeys(x for launch in self._launches for x in launch.inputs if x not in self._places)
        sources = {x: None for x in sources if x.value is None or x in shown}
        numbers = {x: None for x in sources if not x.shape and x.dtype == np.float64}
        arrays = [x for x in sources if x not in numbers]
        self._sources = self.inputs = [*arrays, *numbers]
        self._input_dtypes, self._has_numbers = [x.dtype for x in arrays], bool(numbers)
        self._given |= {x: (position, 0) for position, x in enumerate(arrays)}
        self._given |= {x: (len(arrays), first) for first, x in enumerate(numbers)}
        return len(arrays) + self._has_numbers

    def _arrange_results(self, results: list[Node], taken: int) -> int:
        """Choose the outputs and their places in the tuple, and return how many places are then taken."""
        owners: dict[Node, Node] = {}  # For each array that leaves, the node whose shape it gets.
        for node in results:
            if (array := self._places[node][0]) not in self._given:
                owners.setdefault(array, node if node.size == array.size else array)
        self._allocators: list[Callable[[], np.ndarray]] = []
        self.outputs, packs = [], collections.defaultdict(list)
        for array, owner in owners.items():
            if owner.shape:
                self._given[array] = taken + len(self._allocators), 0
                self._allocators.append(buffers.allocator(owner.shape, owner.dtype))
                self.outputs.append(owner)
            else:
                packs[owner.dtype].append(array)
        self._first_pack = len(self._allocators)
        for dtype, pack in packs.items():
            self._given |= {array: (taken + len(self._allocators), first) for first, array in enumerate(pack)}
            self._allocators.append(buffers.allocator((len(pack),), dtype))
            self.outputs += map(owners.__getitem__, pack)
        self.views = [node for node in results if owners.get(self._places[node][0]) is not node]
        self.outputs += self.views
        return taken + len(self._allocators)

    def __call__(self, values: list[Any]) -> Sequence[Any]:
        inputs = list(map(self._take, values, self._input_dtypes, IN_ROWS))
        if self._has_numbers:
            inputs.append(np.array(values[len(inputs) :], float))
        results = list(map(operator.call, self._allocators))
        arrays = (self._new_scratch(), *inputs, *results)
        if self.threads > 1:
            went_well = threads.team(self._team_size).run(self.table.address, arrays, self.threads)
        else:
            went_well = self._run(self.table.address, id(arrays), 0, 0)
        if not went_well:
            return self._in_numpy(values)
        results[self._first_pack :] = [x for pack in results[self._first_pack :] for x in pack.flat]
        for node in self.views:
            array, start = self._places[node]
            position, first = self._given[array]
            results.append(arrays[1 + position].reshape(-1)[first + start :][: node.size].reshape(node.shape)[()])
        return results

    def _in_numpy(self, values: list[Any]) -> Sequence[Any]:
        """Do the same work in NumPy, after a kernel has met a singular matrix or an index that is out of range."""
        known = dict(zip(self._sources, values, strict=True))
        for step in map(Launch.in_numpy, self._launches):
            with np.errstate(all="ignore"):
                known.update(zip(step.outputs, step([known.get(x, x.value) for x in step.inputs]), strict=True))
        if not self._may_give_up:
            raise IndexError("a kernel reached beyond the end of an array")
        return [np.array(known[x], x.dtype)[()] for x in self.outputs]


def _copy(value: Any, dtype: np.dtype, order: Any) -> np.ndarray:
    return np.array(value, dtype, order=order)
