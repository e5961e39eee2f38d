"""Group steps into stages, and cut each stage into tiles of rows.

Steps that use each other's results only within a row can run one tile at a time. The tile then stays in the cache from
the first step to the last, what lies between them needs memory for one tile alone, and threads can take different
tiles. A step that needs all the rows of another has to wait for the next stage.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable
from typing import NamedTuple

from gradwalk.engine.backends.cpu import threads
from gradwalk.engine.backends.cpu.library import Merge
from gradwalk.engine.backends.cpu.routine import Operand, Routine
from gradwalk.engine.backends.memory_ops import EMPTY, STORE
from gradwalk.engine.core.node import Node

SMALL = 6_000  # Cycles. A step that takes fewer starts no stage of its own.
TILE_COST = 6_000  # Cycles. A tile that takes fewer is not worth handing to a thread.
TILE_BYTES = 160_000  # What the largest step may touch in one tile.
MOST_PARTIALS = 1_000_000  # Bytes. A stage takes no more steps once its tiles' partial results fill this much.


class Access(NamedTuple):
    """How a step uses the memory of `array`, from element `start` on."""

    array: Node
    start: int
    is_written: bool
    is_by_rows: bool  # Whether each row of the step keeps to its own equal share of the array.
    is_partial: bool = False


def access(routine: Routine, operand: Operand, array: Node, start: int) -> Access:
    stride, low, high = operand.rows or (0, 0, 0)
    is_by_rows = stride * routine.size == array.size and start + low >= 0 and start + high < stride
    return Access(array, start, operand.is_written, is_by_rows, operand.is_partial)


class RoutineCall:
    """A routine, and the memory for each of its operands."""

    def __init__(self, routine: Routine, accesses: list[Access]) -> None:
        self.routine, self.accesses = routine, accesses
        self.most_tiles = min(routine.most_tiles, routine.size)
        if self.most_tiles > 1 and not all(map(self._is_safe_in_tiles, routine.operands, accesses)):
            self.most_tiles = 1
        self.fewest_tiles = min(routine.fewest_tiles, self.most_tiles)
        touched = sum(x.array.size * x.array.dtype.itemsize for x in accesses if x.is_by_rows)
        self.cached_tiles = min(math.ceil(touched / TILE_BYTES), self.most_tiles)  # So many make each fit the cache.
        self.is_small = self.most_tiles == 1 or (routine.cost < SMALL and self.fewest_tiles == 1)

    def _is_safe_in_tiles(self, operand: Operand, own: Access) -> bool:
        if not own.is_written or own.is_partial:
            return True
        same = [other for other in self.accesses if other.array is own.array]
        is_apart = operand.rows is not None and operand.rows.high - operand.rows.low < abs(operand.rows.stride)
        return is_apart if len(same) == 1 else all(other.is_by_rows for other in same)


@dataclasses.dataclass(eq=False)
class Stage:
    """Steps that run one after another on each tile. Every step's rows are a multiple of `rows`."""

    calls: list[RoutineCall] = dataclasses.field(default_factory=list)
    rows: int = 0
    tiles: int = 1
    fewest_tiles: int = 1  # These three are the strictest of its steps'.
    most_tiles: int = 2**62
    cached_tiles: int = 1
    partial_bytes: int = 0
    uses: dict[Node, tuple[bool, bool]] = dataclasses.field(default_factory=dict)  # Ever written? Always by rows?

    def add(self, call: RoutineCall) -> None:
        self.calls.append(call)
        self.rows = math.gcd(self.rows, call.routine.size)
        self.fewest_tiles = max(self.fewest_tiles, call.fewest_tiles)
        self.most_tiles = min(self.most_tiles, call.most_tiles, self.rows)
        self.cached_tiles = max(self.cached_tiles, call.cached_tiles)
        for x in call.accesses:
            is_written, is_by_rows = self.uses.get(x.array, (False, True))
            self.uses[x.array] = is_written or x.is_written, is_by_rows and x.is_by_rows
            self.partial_bytes += x.is_partial * x.array.size * x.array.dtype.itemsize * threads.COUNT

    def conflicts(self, call: RoutineCall) -> list[Access]:
        """The accesses for which `call` must come after this stage's steps."""
        return [x for x in call.accesses if x.array in self.uses and (x.is_written or self.uses[x.array][0])]

    def admits(self, call: RoutineCall) -> bool:
        most = min(self.most_tiles, call.most_tiles, math.gcd(self.rows, call.routine.size))
        needed = max(self.fewest_tiles, call.fewest_tiles, max(self.cached_tiles, call.cached_tiles) // 4, 2)
        by_rows = all(x.is_by_rows and self.uses[x.array][1] for x in self.conflicts(call))
        return bool(self.calls) and most >= needed and by_rows and self.partial_bytes < MOST_PARTIALS

    def choose_tiles(self) -> None:
        cost = sum(call.routine.cost for call in self.calls)
        tiles = max(self.cached_tiles, min(int(cost // TILE_COST), 2 * threads.COUNT), self.fewest_tiles)
        if tiles > 1:  # The same number for each thread.
            tiles = math.ceil(tiles / threads.COUNT) * threads.COUNT
        self.tiles = min(tiles, self.most_tiles)


def into_stages(calls: Iterable[RoutineCall]) -> list[Stage]:
    """The stages, in the order in which they must run.

    A stage stays open while later steps can join it. A step that cannot is put before it if it needs none of its
    results, and kept for after it if it is small.
    """
    stages: list[Stage] = []
    current, after = Stage(), Stage()

    def run_whole(call: RoutineCall) -> None:
        if not stages or stages[-1].tiles > 1:
            stages.append(Stage())
        stages[-1].add(call)

    def close(stage: Stage, waiting: Iterable[RoutineCall] = ()) -> None:
        stage.choose_tiles()
        if stage.tiles > 1:
            stages.append(stage)
            untiled = [merge for call in stage.calls for merge in _split_partials(call, stage.tiles)]
        else:
            untiled = stage.calls
        for call in [*untiled, *waiting]:
            run_whole(call)

    for call in calls:
        waits = bool(after.conflicts(call))
        is_free = not waits and not current.conflicts(call)
        if is_free and call.is_small:
            run_whole(call)
        elif is_free and _transposes(call):
            (alone := Stage()).add(call)
            close(alone)
        elif not waits and current.admits(call):
            current.add(call)
        elif call.is_small:
            after.add(call)
        else:
            close(current, after.calls)
            current, after = Stage(), Stage()
            current.add(call)
    close(current, after.calls)
    return stages


def _transposes(call: RoutineCall) -> bool:
    """Whether `call` only copies across rows, as is done to a weight for the backward pass."""
    reads = [x for x in call.accesses if not x.is_written]
    only_copies = all(x.array.op is STORE for x in call.accesses if x.is_written)
    return only_copies and bool(reads) and not any(x.is_by_rows for x in reads)


def _split_partials(call: RoutineCall, tiles: int) -> list[RoutineCall]:
    """Give each tile its own copy of what `call` reduces over the rows, and return the steps that merge those."""
    merges = []
    for position, own in enumerate(call.accesses):
        if own.is_partial:
            parts = Node(EMPTY, (), {}, (tiles, own.array.size), own.array.dtype)
            call.accesses[position] = own._replace(array=parts)
            merge = Merge(parts, own.array)
            merges.append(RoutineCall(merge, [access(merge, x, x.node, 0) for x in merge.operands]))
    return merges
