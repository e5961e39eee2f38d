"""What is shown of one element at one step: the arrays with their cells lit, a sentence, and the sum of its terms."""

from __future__ import annotations

import dataclasses
import functools
import math
from typing import NamedTuple

import numpy as np

from gradwalk.model import WalkNode
from gradwalk.model.element import ElementTerm, Index, Use, unravelled
from gradwalk.model.values import Same, index_text, number
from gradwalk.present import grids
from gradwalk.present.cursor import ChosenCell, Cursor
from gradwalk.present.element_sentences import how_it_is_used
from gradwalk.present.symbols import Symbols

MOST_LIT = 4096
HEADINGS = ("used in", "upstream", "", "local", "", "")


class Panel(NamedTuple):
    """One array of the scene."""

    sign: str  # What stands before it.
    title: str
    value: np.ndarray
    lit: frozenset[Index] = frozenset()
    chosen: frozenset[Index] = frozenset()
    focus: Index = ()  # What to keep in sight if it does not fit.
    is_hidden: bool = False  # It awaits a guess.

    def grid(self, width: int, height: int, digits: int = 3) -> grids.ArrayGrid:
        grid = grids.around(self.value, self.focus, width, height, digits)
        return grids.with_text(grid, "?") if self.is_hidden else grid


class TermRow(NamedTuple):
    """One line of the sum, under HEADINGS."""

    cells: tuple[str, str, str, str, str, str]
    term: ElementTerm | None = None  # What it can be followed to.
    use: Use | None = None


@dataclasses.dataclass(frozen=True, eq=False)
class ElementScene:
    """The chosen cell of a cursor. Of many terms, it lists the `most` largest and the sum of the rest."""

    cursor: Cursor
    most: int = 6

    @property
    def cell(self) -> ChosenCell:
        assert self.cursor.cell
        return self.cursor.cell

    @functools.cached_property
    def source(self) -> WalkNode:
        return self.cursor.view.node(self.cell.source)

    @functools.cached_property
    def symbols(self) -> Symbols:
        return Symbols(self.cursor.view, self.cursor.current)

    @functools.cached_property
    def name(self) -> str:
        """`W[1, 3]`."""
        return self.symbols[self.source.id] + index_text(self.cell.where)

    @property
    def is_arrival(self) -> bool:
        """Whether the cell is the current node's own, so that the terms come from every op that uses it."""
        return self.source.id == self.cursor.current.id

    @property
    def heading(self) -> str:
        """`back through y = x @ W`."""
        own = f"the gradient of {self.symbols[self.source.id]}"
        return own if self.is_arrival else f"back through {self.symbols.definition()}"

    @functools.cached_property
    def uses(self) -> tuple[Use, ...]:
        cursor = self.cursor
        step = None if self.is_arrival else cursor.current.id
        return cursor.walk.uses(cursor.view.unrolled, self.source, self.cell.where, step)

    @functools.cached_property
    def total(self) -> float:
        """The sum of the terms."""
        return float(self._result[self.cell.where])

    @functools.cached_property
    def _result(self) -> np.ndarray:
        """The gradient that the cell is a part of: this step's share, or all of it."""
        assert self.cursor.step
        shares = [np.asarray(x.value) for x in self.cursor.step.shares if x.source == self.source.id]
        with np.errstate(all="ignore"):
            return np.asarray(self.source.grad if self.is_arrival else sum(shares[1:], shares[0]))

    @functools.cached_property
    def is_share(self) -> bool:
        """Whether other steps add to this gradient too."""
        arrivals = self.cursor.view.unrolled.arrivals[self.source.id]  # In the order of their steps.
        return not self.is_arrival and len(arrivals) > 1 and arrivals[0][0] != arrivals[-1][0]

    @functools.cached_property
    def sentence(self) -> str:
        if self.is_arrival and len(self.uses) != 1:
            ops = f"is used by {len(self.uses)} ops, and their terms add up:"
            return f"{self.name} {ops if self.uses else 'is where the backward pass starts.'}"
        use = self.uses[0]
        return how_it_is_used(
            self.name, self.source, self.cell.where, self.uses, self._name_of(use), self._partner(use)
        )

    @functools.cached_property
    def rows(self) -> list[TermRow]:
        """The terms in their own order, or the largest if there are too many, and then the sum of the others."""
        values = np.concatenate([np.zeros(0), *(use.values for use in self.uses)])
        owners = np.repeat(np.arange(len(self.uses)), [len(use.local) for use in self.uses])
        starts = np.searchsorted(owners, owners)
        shown = np.arange(len(values))
        if len(values) > self.most:
            sizes = np.nan_to_num(np.abs(values), nan=math.inf, posinf=math.inf)
            shown = np.sort(np.argsort(-sizes, kind="stable")[: self.most - 1])
        rows = [self._row(self.uses[owners[at]], at - starts[at]) for at in shown]
        if rest := len(values) - len(shown):
            with np.errstate(all="ignore"):
                others = self._shown(np.delete(values, shown).sum())
            rows.append(TermRow((f"{rest:,} more", "", "", "", "", others)))
        return rows

    def _row(self, use: Use, at: int) -> TermRow:
        term = use.term(at)
        if term.index is None:
            return TermRow((f"all of {self._name_of(use)}", "", "", "", "", self._shown(term.value)), None, use)
        local = number(term.local)
        if term.partner is not None and (factor := self._partner(use) + index_text(term.partner)) != local:
            local = f"{factor} = {local}"
        place = self._name_of(use) + index_text(term.index)
        return TermRow((place, number(term.upstream), "×", local, "=", self._shown(term.value)), term, use)

    def _shown(self, value: float) -> str:
        return "?" if self.cursor.awaits_guess else number(value)

    def _name_of(self, use: Use) -> str:
        return self.symbols[use.node.id]

    def _partner(self, use: Use) -> str:
        if use.partner is None:
            return ""
        return use.partner.label if use.partner.id is None else self.symbols[use.partner.id]

    @property
    def total_row(self) -> TermRow:
        return TermRow(("", "", "", f"{'share of ' * self.is_share}∇{self.name}", "=", self._shown(self.total)))

    @property
    def others(self) -> str:
        """What the other steps add, if any."""
        if not self.is_share or self.cursor.awaits_guess or not isinstance(self.source.grad, np.ndarray):
            return ""
        whole = float(self.source.grad[self.cell.where])
        return f"Its other uses add {number(whole - self.total)}, so ∇{self.name} is {number(whole)}."

    @property
    def picked(self) -> TermRow | None:
        """The row that would be followed."""
        rows = [row for row in self.rows if row.term]
        return rows[self.cell.term % len(rows)] if rows else None

    @functools.cached_property
    def panels(self) -> list[Panel]:
        """The upstream gradient, the local derivatives or the other factor, and the result."""
        where, title = self.cell.where, f"{'share of ' * self.is_share}∇{self.symbols[self.source.id]}"
        result = Panel("→", title, self._result, frozenset(), frozenset([where]), where, self.cursor.awaits_guess)
        use = self.uses[0] if len({use.node.id for use in self.uses}) == 1 else None
        if use is None or use.places is None or not isinstance(use.node.grad, np.ndarray):
            return [result._replace(sign="")]
        term = self.picked.term if self.picked else None
        upstream = _panel(f"∇{self._name_of(use)}", use.node.grad, use.places, term.index if term else None)
        if use.partner and len(self.uses) == 1:
            other = _panel(self._partner(use), use.partner.value, use.partner.places, term.partner if term else None)
            if use.node.op == "matmul" and other.value.ndim == upstream.value.ndim == self._result.ndim == 2:
                pair = [upstream, _transposed(other)][:: 1 if use.node.inputs[0] == self.source.id else -1]
                return [pair[0], pair[1]._replace(sign="@"), result._replace(sign="=")]
            return [upstream, other._replace(sign="×" if use.node.op == "multiply" else "and"), result]
        if all((x.local == 1).all() for x in self.uses):
            return [upstream, result]
        return [upstream, self._local_panel(use, upstream), result]

    def _local_panel(self, use: Use, upstream: Panel) -> Panel:
        """The slope of every result: by its own input for an elementwise op, and otherwise by the chosen cell."""
        graph = self.cursor.view.unrolled
        shares = [x for x in graph.steps[graph.step_of[use.step]].shares if x.source == self.source.id]
        if len(shares) == 1 and isinstance(shares[0].local, np.ndarray):
            return upstream._replace(sign="×", title="local", value=shares[0].local)
        slopes = np.zeros(use.node.shape)
        for one in self.uses:
            slopes.flat[np.asarray(one.places)] += one.local
        return upstream._replace(sign="×", title=f"∂{self._name_of(use)}/∂{self.name}", value=slopes)


def _panel(title: str, value: np.ndarray, places: np.ndarray, focus: Index | None) -> Panel:
    spots = np.unravel_index(places[:MOST_LIT], value.shape) if value.shape else ()
    lit = frozenset(zip(*(axis.tolist() for axis in spots), strict=True)) if value.shape else frozenset([()])
    first = unravelled(places[0] if len(places) else 0, value.shape)
    return Panel("", title, value, lit, frozenset(), first if focus is None else focus)


def _transposed(panel: Panel) -> Panel:
    lit = frozenset(index[::-1] for index in panel.lit)
    return panel._replace(
        title=f"{panel.title}ᵀ", value=_transpose_of(Same(panel.value)), lit=lit, focus=panel.focus[::-1]
    )


@functools.lru_cache(maxsize=8)
def _transpose_of(key: Same) -> np.ndarray:
    """The same object each time, so that its summary is found again."""
    return np.transpose(np.asarray(key.value))
