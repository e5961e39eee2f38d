"""Write out the current step: upstream × local = downstream, in symbols and in numbers."""

from __future__ import annotations

import bisect
from collections.abc import Iterator

import numpy as np
from rich.text import Text
from textual.geometry import Size

from gradwalk.model import Node, Share, Step, wording
from gradwalk.model.values import index_text, number
from gradwalk.tui.arrays import block, short
from gradwalk.tui.pane import Page
from gradwalk.tui.scene import Scene
from gradwalk.tui.symbols import Symbols
from gradwalk.tui.text import Part, beside, clipped, line, wrapped

MOST_SHARES = 4
MOST_ELEMENTS = 6  # An array with more is not listed one element to a row.
UNKNOWN = ("?", "current")


def step_page(scene: Scene, room: Size) -> Page:
    node, (count, _) = scene.current, scene.counter
    writer = _Writer(scene, room)
    if scene.step is None:
        title = f"{'Op' if scene.stage.mode == 'ops' else 'Forward'} {count}: {node.op if node.inputs else node.label}"
        lines = writer.forward()
    elif scene.step.shares:
        title, lines = f"Step {count}: back through {node.op}", writer.backward(scene.step)
    else:
        title, lines = f"Step {count}: arrive at {node.label}", writer.arrival(scene.step)
    rows = list(lines)
    if len(rows) > room.height:  # Blank lines are the first thing to give up.
        rows = [row for row in rows if row]
    return Page((title, "current"), rows, (f"{node.dtype} {node.shape}", "faint"))


class _Writer:
    def __init__(self, scene: Scene, room: Size) -> None:
        self.scene, self.graph, self.node = scene, scene.graph, scene.current
        self.width = room.width
        self.symbols = Symbols(self.graph, self.node)
        blocks = min(len(scene.step.shares), MOST_SHARES) if scene.step else 1
        self.map_height = min(max((room.height - 5) // max(blocks, 1) - 3, 1), 8)

    def forward(self) -> Iterator[Text]:
        node, scene = self.node, self.scene
        if scene.position == -1 and not self.graph.steps and scene.stage.mode != "ops":
            yield from wrapped((f"There is no backward pass: no gradient can leave {node.label}.", "cut"), self.width)
        yield from self._heading()
        yield line()
        name = clipped(f"{self.symbols[node.id]} =", self.width // 3)
        yield from beside([[name], block(node.value, self.width - name.cell_len - 1, self.map_height, "current")])
        yield line()
        if node.origin is not None:
            origin = wording.called(scene.walk.full, scene.walk.full[node.origin])
            yield from wrapped(f"This op is part of the backward rule of {origin}.", self.width)
        elif node.is_cut:
            cause = wording.cause(scene.walk.full, scene.walk.find(node.id))
            yield from wrapped((f"✗ No gradient will pass here: {cause}.", "cut"), self.width)
        yield from self._folding_hint()

    def backward(self, step: Step) -> Iterator[Text]:
        yield from self._heading()
        shares = step.shares[:MOST_SHARES]
        for share in shares:
            yield line()
            is_first = share is shares[0]
            yield from self._by_rule(share, is_first) if share.local is None else self._by_product(share, is_first)
            if not self.scene.awaits_guess:
                yield from self._running_sum(share)
        if len(step.shares) > len(shares):
            yield line((f"and {len(step.shares) - len(shares)} more inputs", "faint"))
        yield line()
        if self.scene.awaits_guess:
            yield from wrapped(("What comes out? Press enter to type your guess.", "current"), self.width)
        else:
            yield from wrapped(wording.remark(self.graph, step), self.width)
            yield from self._folding_hint()

    def arrival(self, step: Step) -> Iterator[Text]:
        yield from wrapped(wording.remark(self.graph, step), self.width)
        yield line()
        name = clipped(f"{self.symbols.derivative(self.node.id)} =", self.width // 2)
        yield from beside([[name], block(self.node.grad, self.width - name.cell_len - 1, self.map_height, "current")])
        arrivals = self.graph.arrivals[self.node.id]
        if len(arrivals) > 1:
            third = self.width // 3 - 2
            last = arrivals[-MOST_ELEMENTS:]
            senders = [clipped(self.graph[self.graph.steps[index].node].label, third) for index, _ in last]
            shares = [f"+ {short(share.value, third - 1)}" for _, share in last]
            totals = [f"= {short(share.total, third - 1)}" for _, share in last]
            origin = "from" if len(last) == len(arrivals) else f"last {len(last)}, from"
            yield line()
            yield from beside(
                [[(origin, "faint"), *senders], [("share", "faint"), *shares], [("running sum", "faint"), *totals]], 2
            )

    def _heading(self) -> Iterator[Text]:
        """The node in terms of its operands, and what each operand is. Pieces share a line while they fit."""
        row = clipped((self.symbols.definition(), "strong"), self.width)
        for operand in self.symbols.operands:
            symbol = self.symbols[operand.id]
            is_renamed = symbol != operand.label and operand.inputs and not operand.name
            start = f"{symbol} = {operand.label} = " if is_renamed else f"{symbol} = "
            value = short(operand.value, max(self.width - len(start), 12))
            if value == symbol:
                continue
            piece = clipped((start + value, "faint"), self.width)
            if row.cell_len + 3 + piece.cell_len <= self.width:
                row = line(row, "   ", piece)
            else:
                yield row
                row = piece
        yield row

    def _by_product(self, share: Share, with_header: bool) -> Iterator[Text]:
        """An elementwise op: a row for each element if there are few, and otherwise three heat maps."""
        node, hidden = self.node, self.scene.awaits_guess
        upstream, local = node.grad, share.local
        is_summed = share.total.shape != node.shape
        product = share.value
        labels: list[Part] = []
        third = (self.width - 6) // 3
        if isinstance(upstream, np.ndarray) and isinstance(local, np.ndarray) and 0 < local.size <= MOST_ELEMENTS:
            if is_summed or not isinstance(product, np.ndarray):
                with np.errstate(all="ignore"):
                    product = np.asarray(upstream * local)
            labels = [(index_text(index), "faint") for index in np.ndindex(node.shape) if index]
            third = (self.width - 6 - (3 * len(node.shape) + 1) * bool(labels)) // 3
            styled = zip((upstream, local, product), ("live", "plain", "current"), strict=True)
            columns = [[line((number(x), style)) for x in values.flat] for values, style in styled]
            signs = local.size
        else:
            styled_blocks = zip((upstream, local, product), ("live", "plain", "current"), strict=True)
            columns = [block(value, third, self.map_height, style) for value, style in styled_blocks]
            signs = 1
        if hidden:
            columns[1:] = [[line(UNKNOWN)] * signs] * 2

        formula = self.symbols.rewritten(share.formula)
        names = [self.symbols.derivative(node.id), formula, self.symbols.derivative(share.input)]
        if line(formula).cell_len > third + 2:
            yield from wrapped(f"local = {formula}", self.width)
            names[1] = f"∂{self.symbols[node.id]}/∂{self.symbols[share.input]}"
        heads = [[(word, "faint")] * with_header for word in ("", "upstream", "×", "local", "=", "downstream")]
        times, equals = (
            ["×"] * (signs + 1),
            [*(["→" if is_summed else "="]), *["→" if is_summed and signs == 1 and node.shape else "="] * signs],
        )
        first, second, last = ([clipped(name, third + 2), *column] for name, column in zip(names, columns, strict=True))
        body: list[list[Part]] = [["", *labels], [*first], [*times], [*second], [*equals], [*last]]
        table = [[*head, *column] for head, column in zip(heads, body, strict=True)][0 if labels else 1 :]
        for column in table[-5], table[-3]:  # The same widths for every share, so that their tables line up.
            column[-1] = clipped(column[-1], max(min(third, 16), line(column[-1]).cell_len), pad=True)
        yield from beside(table)
        if is_summed and not hidden:
            yield from wrapped(
                line("summed over the copies: ", (short(share.value, self.width), "current")), self.width
            )

    def _by_rule(self, share: Share, with_header: bool) -> Iterator[Text]:
        """Any other op: the rule in a line, then the gradient before and after it."""
        formula = self.symbols.rewritten(share.formula)
        half = (self.width - 5) // 2
        is_equation = "∇" in formula
        downstream = self.symbols.derivative(share.input)
        before = block(self.node.grad, half, self.map_height, "live")
        after = [line(UNKNOWN)] if self.scene.awaits_guess else block(share.value, half, self.map_height, "current")
        yield from wrapped(f"{downstream} = {formula}" if is_equation else f"{downstream}: {formula}", self.width)
        upstream = clipped((f"upstream ∇ = {self.symbols.derivative(self.node.id)}", "faint"), half, pad=True)
        heads: list[list[Part]] = [[upstream], [""], [("downstream", "faint")]] if with_header else [[], [], []]
        before[0] = clipped(before[0], half, pad=True)
        yield from beside([[*heads[0], *before], [*heads[1], "→"], [*heads[2], *after]])

    def _running_sum(self, share: Share) -> Iterator[Text]:
        """Where gradients meet: what was there, this share, and their sum."""
        arrivals = self.graph.arrivals[share.input]
        if len(arrivals) < 2:
            return
        turn = bisect.bisect_left(arrivals, self.scene.position, key=lambda arrival: arrival[0])
        while arrivals[turn][1] is not share:
            turn += 1
        lead = (f"Σ at {self.symbols[share.input]}, share {turn + 1} of {len(arrivals)}: ", "strong")
        earlier = arrivals[turn - 1][1] if turn else None
        third = self.width // 3 - 2
        if earlier is None or earlier.source != share.source:
            yield from wrapped(
                line(lead, "the sum is ", (short(share.total, self.width // 2), "current"), " so far"), self.width
            )
            return
        terms = line(
            f"{short(earlier.total, third)} + {short(share.value, third)} = ", (short(share.total, third), "current")
        )
        is_short = line(lead, terms).cell_len <= self.width
        yield from [line(lead, terms)] if is_short else [line(lead), terms]

    def _folding_hint(self) -> Iterator[Text]:
        node: Node = self.node
        if node.folds is not None:
            size = self.scene.walk.groups[node.folds].size
            yield from wrapped((f"⊞ This node stands for {size} ops. Press enter to open it.", "faint"), self.width)
