"""Write the loops around a body, for the CPU.

The loops follow the order of the axes, and one of them steps a vector at a time. Its last vector is moved back to end
with the row, so nothing is left over: some lanes are just computed twice. Each line goes in the outermost loop that
it can, and a reduction stays in a register for as long as it adds to the same place.
"""

from __future__ import annotations

import math

import numpy as np

from gradwalk.engine.backends.addressing import Bound, Position
from gradwalk.engine.backends.cpu.lanes import VectorAxis, counters_of
from gradwalk.engine.backends.cpu.vectorising import vectorised
from gradwalk.engine.backends.kernel_text import cast, guarded, indent, spell
from gradwalk.engine.backends.loop_body import Address, Body, Statement, Write
from gradwalk.engine.backends.memory_ops import UPDATE
from gradwalk.engine.ops.reductions import MAX, MIN, SUM

MOST_TERMS = 256  # A lane adds up this many terms in their own dtype. For more it uses float64.
IDENTITY = {SUM: "0", MAX: "-inf", MIN: "inf"}
COMBINE = {SUM: "{} + {}", MAX: "larger({}, {})", MIN: "smaller({}, {})"}


class LoopNest:
    """The lines of one kernel, for calls of about `rows` turns of the outermost loop."""

    def __init__(self, body: Body, lanes: VectorAxis, rows: int) -> None:
        self.body, self.counter, self.width = body, lanes.counter, lanes.width
        self.sizes, self.depends_on = [rows, *body.sizes[1:]], counters_of(body)
        # A row that is a single vector needs no loop.
        self.loops = [c for c, size in enumerate(self.sizes) if not (c == self.counter != 0 and size == self.width)]
        if self._reads_columns():
            self.loops[-2:] = self.loops[:-3:-1]
        self.overlaps = self.counter == 0 or (self.counter is not None and self.sizes[self.counter] % self.width != 0)
        # The lines in each loop, before and after the next loop inside it. -1 stands for none.
        self.before: dict[int, list[str]] = {counter: [] for counter in (-1, *self.loops)}
        self.after: dict[int, list[str]] = {counter: [] for counter in (-1, *self.loops)}
        if self.counter is not None and self.counter not in self.loops:
            self.before[-1].append(f"i{self.counter} = 0")
        for address, name in body.loads.items():
            self._place(name, self._load(address))
        for statement in body.statements:
            self._place(statement.name, f"{self._compute(statement)}  # {statement.node.op.name}")
        for number, write in enumerate(body.writes):
            if write.combine:
                self._reduce(write, f"part{number}")
            else:
                self.before[self.loops[-1]].append(self._store(write.address, self._as_lanes(write.value)))

    def _reads_columns(self) -> bool:
        """Whether the last loop goes down the columns of a matrix. It is then better to go along a few rows at once."""
        if len(self.loops) < 2 or self.loops[-1] != self.counter or any(write.combine for write in self.body.writes):
            return False
        indices = map(self.body.index, self.body.loads)
        return any(self._step(index) > 16 and index.step(self.loops[-2]) == 1 for index in indices)

    def lines(self) -> list[str]:
        lines: list[str] = []
        for counter in reversed(self.loops):
            header, *inside = self._header(counter)
            lines = [header, *indent([*inside, *self.before[counter], *lines, *self.after[counter]])]
        return [*self.before[-1], *lines, *self.after[-1]]

    def _header(self, counter: int) -> list[str]:
        start, stop = ("start", "stop") if counter == 0 else (0, self.sizes[counter])
        if counter != self.counter:
            return [f"for i{counter} in range({stop if start == 0 else 'start, stop'}):"]
        remark = f"  # {self.width} elements at a time."
        if not self.overlaps:
            return [f"for i{counter} in range(0, {stop}, {self.width}):{remark}"]
        lines = [
            f"for turn in range({start}, {stop}, {self.width}):{remark}",
            f"i{counter} = smaller(turn, {stop} - {self.width})",
        ]
        if any(write.combine is SUM for write in self.body.writes):
            lines.append(f"is_new = inside(i{counter} - turn, {self.width}, 1, {self.width})")
        return lines

    def _place(self, name: str, text: str) -> None:
        innermost = max(self.depends_on[name].intersection(self.loops), key=self.loops.index, default=-1)
        self.before[innermost].append(f"{name} = {text}")

    def _is_vector(self, value: str) -> bool:
        return self.counter in self.depends_on.get(value, ())

    def _as_lanes(self, value: str) -> str:
        return value if self.counter is None or self._is_vector(value) else f"spread({value}, {self.width})"

    def _step(self, position: Position) -> int:
        """How far apart two neighbouring lanes are."""
        return 0 if self.counter is None else position.step(self.counter)

    def _mask(self, bounds: list[Bound]) -> str:
        tests = (f"inside({spell(at)}, {self.width}, {self._step(at)}, {size})" for at, size in bounds)
        return " & ".join(tests)

    def _load(self, address: Address) -> str:
        name, index, dtype = self.body.names[address.array], self.body.index(address), address.array.dtype
        bounds, step = self.body.merged_bounds(address.bounds), self._step(index)
        if step and bounds:
            text = f"load({name}, {spell(index)}, {self.width}, {step}, {self._mask(bounds)})"
        elif step:
            text = f"load({name}, {spell(index)}, {self.width}{f', {step}' * (step != 1)})"
        elif any(self._step(bound.position) for bound in bounds):
            text = f"{name}[{spell(index)}] if any_lane({self._mask(bounds)}) else {cast('0', dtype)}"
            text = f"spread({text}, {self.width})"
        else:
            text = guarded(f"{name}[{spell(index)}]", bounds, dtype)
        return cast(text, dtype) if dtype.kind == "b" else text

    def _compute(self, statement: Statement) -> str:
        name, template, operands, node, bounds = statement
        if not self._is_vector(name):
            return guarded(template.format(*operands), self.body.merged_bounds(bounds), node.dtype)
        text = (vectorised(template) or "").format(*operands)
        return f"where({self._mask(self.body.merged_bounds(bounds))}, {text}, 0)" if bounds else text

    def _store(self, address: Address, value: str) -> str:
        name, index = self.body.names[address.array], self.body.index(address)
        if step := self._step(index):
            return f"store({name}, {spell(index)}, {value}{f', {step}' * (step != 1)})"
        return f"{name}[{spell(index)}] = {value}"

    def _reduce(self, write: Write, part: str) -> None:
        address, value, op = write
        assert op
        array, index = address.array, self.body.index(address)
        held, terms = self._held_over(index)
        outer = self.loops[: len(self.loops) - held]
        is_whole = array.op is not UPDATE and all(index.step(counter) for counter in outer)
        is_across_lanes = self.counter is not None and not self._step(index)

        term = self._as_lanes(value)
        if op is SUM and self.overlaps and (is_across_lanes or not is_whole):
            term = f"where(is_new, {term}, 0)"
        place = self.after[outer[-1] if outer else -1]
        if held:
            dtype = np.dtype(float) if op is SUM and terms > MOST_TERMS else array.inputs[0].dtype
            self.before[outer[-1] if outer else -1].append(f"{part} = {self._as_lanes(cast(IDENTITY[op], dtype))}")
            self.before[self.loops[-1]].append(f"{part} = {COMBINE[op].format(part, term)}")
            term = part
        term = f"{op.name}_of_lanes({term})" if is_across_lanes else term
        place.append(self._store(address, term if is_whole else COMBINE[op].format(self._load(address), term)))
        if not is_whole and array.op is not UPDATE:
            stride = index.step(0)
            stretch = f"{stride} * start, {stride} * stop" if stride else f"0, {array.size}"
            self.before[-1].append(f"fill({self.body.names[array]}, {stretch}, {IDENTITY[op]})")

    def _held_over(self, index: Position) -> tuple[int, int]:
        """For how many of the innermost loops a reduction stays in a register, and how many terms a lane gets there."""
        held, terms = 0, 1
        for counter in reversed(self.loops):
            turns = math.ceil(self.sizes[counter] / (self.width if counter == self.counter else 1))
            if index.step(counter) or (held and terms * turns > MOST_TERMS):
                break
            held, terms = held + 1, terms * turns
        return held, terms
