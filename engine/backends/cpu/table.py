"""Give every array of a run its place in memory, and write the table that driver.py follows."""

from __future__ import annotations

import bisect
import collections
import functools
import math
import sys
from collections.abc import Sequence

import numpy as np

from gradwalk.engine.backends.cpu import driver
from gradwalk.engine.backends.cpu.compiling import as_kernel
from gradwalk.engine.backends.cpu.stages import Stage
from gradwalk.engine.core.node import Node


class Arena:
    """Hands out stretches of one block of memory, each from the first gap that it fits in, and takes them back."""

    def __init__(self, reserved_words: int) -> None:
        self.size = _in_lines(reserved_words * driver.WORD)
        self._edges = [self.size, sys.maxsize]  # The start and the end of each gap, in order.
        self._taken: dict[Node, tuple[int, int]] = {}

    def place(self, array: Node, size: int) -> int:
        if array not in self._taken:
            size = _in_lines(size) + driver.LINE * (size > 1000)  # Arrays a power of two apart would evict each other.
            edges = self._edges
            start = next(edges[i] for i in range(0, len(edges), 2) if edges[i + 1] - edges[i] >= size)
            self._taken[array], self.size = (start, start + size), max(self.size, start + size)
            self._flip(start, start + size)
        return self._taken[array][0]

    def release(self, array: Node) -> None:
        self._flip(*self._taken.pop(array, ()))

    def _flip(self, *ends: int) -> None:
        """Turn a stretch from free to taken, or back. An edge at either end vanishes, or else one appears."""
        for end in ends:
            i = bisect.bisect_left(self._edges, end)
            if self._edges[i] == end:
                del self._edges[i]
            else:
                self._edges.insert(i, end)


def _in_lines(size: int) -> int:
    return math.ceil(size / driver.LINE) * driver.LINE


class Table:
    """The table for `stages`. `given` says in which of a run's arrays a node lies, and at which element.

    Known arrays stay where they are. All others lie in the scratch memory, and those that only one stage uses, row by
    row, get room for one tile in each slot.
    """

    def __init__(self, stages: Sequence[Stage], given: dict[Node, tuple[int, int]], arrays: int, threads: int) -> None:
        self._given, self._known = given, dict[Node, np.ndarray]()
        self._compile = functools.cache(lambda routine, rows: routine.compile(rows))
        self._shared = Arena(driver.FIRST_ARRAY + arrays)
        self._slot = Arena(max((len(call.accesses) + 1 for stage in stages for call in stage.calls), default=0))
        self._last_use = {x.array: call for stage in stages for call in stage.calls for x in call.accesses}
        self._stage_count = collections.Counter(array for stage in stages for array in stage.uses)

        words = [0] * (driver.HEADER + driver.STAGE * len(stages))
        for number, stage in enumerate(stages):
            first, start = driver.HEADER + driver.STAGE * number, len(words)
            words += self._calls(stage)
            words[first : first + driver.STAGE] = start, len(words), stage.rows, stage.tiles
        slots = min(threads, max((stage.tiles for stage in stages), default=1))
        run_tile = as_kernel(driver.run_tile)
        words[: driver.HEADER] = len(stages), arrays, slots, self._shared.size, self._slot.size, run_tile
        self.scratch = self._shared.size + slots * self._slot.size + driver.LINE  # Bytes.
        self._words = np.array(words, np.intp)
        self.address = self._words.ctypes.data

    def _calls(self, stage: Stage) -> list[int]:
        words: list[int] = []
        finished = []
        is_tiled, tile_rows = stage.tiles > 1, math.ceil(stage.rows / stage.tiles)
        for call in stage.calls:
            scale = call.routine.size // stage.rows
            kernel, *helpers = self._compile(call.routine, stage.rows // stage.tiles * scale)
            words += kernel, scale, len(call.accesses) + len(helpers)
            for array, start, _, _, is_partial in call.accesses:
                item = array.dtype.itemsize
                size = array.size * item
                if array in self._given:
                    position, first = self._given[array]
                    words += driver.FIRST_ARRAY + position, (first + start) * item, 0, 0
                elif array.value is not None:
                    values = self._known.setdefault(array, np.asarray(array.value, array.dtype, order="C"))
                    words += driver.NOWHERE, values.ctypes.data + start * item, 0, 0
                elif is_tiled and not is_partial and self._stage_count[array] == 1 and stage.uses[array][1]:
                    row = size // stage.rows
                    words += driver.IN_SLOT, self._slot.place(array, row * tile_rows) + start * item, -row, 0
                else:
                    per_tile = size // stage.tiles if is_partial else 0
                    words += driver.SCRATCH, self._shared.place(array, size) + start * item, 0, per_tile
            for helper in helpers:
                words += driver.NOWHERE, helper, 0, 0
            for x in call.accesses:
                if self._last_use[x.array] is call:
                    self._slot.release(x.array)
                    if is_tiled:  # Other tiles may still need it.
                        finished.append(x.array)
                    else:
                        self._shared.release(x.array)
        for array in finished:
            self._shared.release(array)
        return words
