"""The Walk: one backward pass, with everything that a view may want to say about it."""

from __future__ import annotations

import dataclasses
import functools
import os
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from gradwalk.model import folding
from gradwalk.model.finding import Finding
from gradwalk.model.graph import Graph
from gradwalk.model.parts import Group, HandValue, Step, WalkNode

if TYPE_CHECKING:
    from gradwalk.model.element import GradientElement, Use
    from gradwalk.present.explanation import Explanation

EXPRESSION = "<expression>"  # The file of a walk that was typed after -e.
FULL_LIST_OF_CUTS = 256  # A node lists no more, so any other cut may be in its way too.


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Walk:
    """One backward pass, from `gw.walk`. `nodes` and `steps` show each composite, such as `np.mean`, as one node."""

    title: str
    full: Graph  # The forward graph with nothing folded.
    groups: tuple[Group, ...]  # A group's id is its index.
    diagnosis: tuple[Finding, ...]  # The findings as data. `findings` has them in words too.
    sources: dict[str, str]  # The text of each file that a span points into.
    backend: str
    saved_backward: Graph | None = None  # Only a walk that was read from a file has one.
    # What a backward pass written by hand offers as each node's gradient, by the node's id in `full`.
    by_hand: dict[int, tuple[HandValue, ...]] = dataclasses.field(default_factory=dict)
    noted: tuple[Finding, ...] = ()  # The notes as data. `notes` has them in words too.

    @functools.cached_property
    def backward(self) -> Graph:
        """The ops that computed the gradients. It has no steps, and folds by the same groups."""
        if self.saved_backward:
            return self.saved_backward
        from gradwalk.build.backward_graph import backward_graph

        return backward_graph(self.full)

    @functools.cached_property
    def graph(self) -> Graph:
        return self.folded(self.composites)

    @functools.cached_property
    def findings(self) -> tuple[Finding, ...]:
        """What is wrong with the gradients, the gravest kind first."""
        from gradwalk.present.findings import worded

        return tuple(worded(self, finding) for finding in self.diagnosis)

    @functools.cached_property
    def notes(self) -> tuple[Finding, ...]:
        """What is worth knowing about the gradients, and is no fault."""
        from gradwalk.present.findings import worded

        return tuple(worded(self, note) for note in self.noted)

    @functools.cached_property
    def first_wrong(self) -> tuple[int, HandValue] | None:
        """The first wrong statement of a backward pass written by hand, after the id of its node."""
        ids = sorted(self.by_hand, reverse=True)
        return next(((id, given) for id in ids for given in self.by_hand[id] if given.mark == "wrong"), None)

    @property
    def composites(self) -> frozenset[int]:
        return frozenset(group.id for group in self.groups if group.kind == "composite")

    @functools.cached_property
    def nodes(self) -> tuple[WalkNode, ...]:
        return tuple(map(self._with_words, self.graph.nodes))

    def _with_words(self, node: WalkNode) -> WalkNode:
        """`node` with its cause and advice written out, once, so that `find` and `nodes` give the same object."""
        from gradwalk.present.clauses import with_words

        if node.cause_data and node.id not in self._worded:
            self._worded[node.id] = with_words(self, node)
        return self._worded[node.id] if node.cause_data else node

    @functools.cached_property
    def _worded(self) -> dict[int, WalkNode]:
        return {}

    @functools.cached_property
    def steps(self) -> tuple[Step, ...]:
        return tuple(self.graph.steps)

    @functools.cached_property
    def costly_cuts(self) -> frozenset[int]:
        """The cuts before a variable with no gradient, escapes that feed the loss, and the nodes that findings name."""
        variables = (*self.full.variables, *self.graph.variables) if self.diagnosis else ()
        if any(len(variable.cuts) >= FULL_LIST_OF_CUTS for variable in variables):
            return frozenset(node.id for node in self.full.having("is_cut", {True}))
        named = (id for finding in self.diagnosis for id in (finding.node, finding.cause) if id is not None)
        escapes = self.full.having("op", {"escape"})
        leaks = (x.id for x in escapes if x.cause_data and x.cause_data.facts.get("feeds_loss"))
        return frozenset(cut for variable in variables for cut in variable.cuts).union(named, leaks)

    def folded(self, closed: Collection[int], backward: bool = False, hidden: Collection[int] = ()) -> Graph:
        """The forward or backward graph, with each `closed` group as one node, and without the `hidden` constants."""
        whole = self.backward if backward else self.full
        return folding.FoldedGraph(whole, self.groups, closed, hidden) if closed or hidden else whole

    def overview(self, most: int = 48, backward: bool = False) -> frozenset[int]:
        """The groups to close so that the graph is small enough to read, and its findings are in sight."""
        if backward:
            return folding.overview(self.backward, self.groups, most)
        local = [finding for finding in self.diagnosis[:3] if finding.kind not in ("vanishing", "exploding")]
        important = [id for finding in local for id in (finding.node, finding.cause) if id is not None]
        important += [self.first_wrong[0]] if self.first_wrong else []
        return folding.overview(self.full, self.groups, most, important)

    def find(self, name: str | int) -> WalkNode:
        """The node with this id or name. Of several with one name, a variable wins, and then the last."""
        if isinstance(name, int):
            return self._with_words(self.graph[name] if name in self.graph else self.full[name])
        matches = [*self.graph.having("name", {name}), *self.graph.having("expression", {name})]
        if not matches:
            known = ", ".join(list(dict.fromkeys(node.name for node in self.nodes if node.name))[:20])
            raise KeyError(f"no node is called {name!r}. The names are: {known}")
        return self._with_words(max(matches, key=lambda node: (node.is_variable, node.id)))

    def explain(self, name: str | int) -> Explanation:
        from gradwalk.present.explanation import explain

        return explain(self, self.find(name))

    def why(self, name: str | int) -> str:
        """In plain words: how the gradient reaches this node, or where it stops and what to do about it."""
        explanation = self.explain(name)
        return f"{explanation.text} {explanation.fix}".strip()

    def element(self, name: str | int, index: tuple[int, ...] | int | None = None) -> GradientElement:
        """One element of a gradient, as in `element("W", (1, 3))`: its `grad`, and the `terms` that add up to it."""
        from gradwalk.build.terms import element_of
        from gradwalk.present.cells import find_element

        node, where = find_element(self, name, index)
        return element_of(self, self.graph if node.id in self.graph else self.full, node, where)

    def uses(self, graph: Graph, node: WalkNode, index: tuple[int, ...], step: int | None) -> tuple[Use, ...]:
        """The terms of one element in a graph with its loops open: all, or those from the node with the id `step`."""
        from gradwalk.build.terms import element_of, uses_in

        if step is None:
            return element_of(self, graph, node, index).uses
        return tuple(uses_in(self, graph, graph[step], node, index))

    def show(self) -> None:
        """Step through this walk in the terminal or, in a notebook, under the cell. With neither, print it."""
        from gradwalk.inline import show

        show(self)

    def export(self, path: str | os.PathLike[str], **options: Any) -> None:
        """Write a figure, an animation, a page or a saved walk. The file's ending chooses which."""
        from gradwalk.export import export

        export(self, path, **options)

    def _repr_html_(self) -> str:
        from gradwalk.inline import walk_html

        return walk_html(self)

    def _repr_svg_(self) -> str:
        return self._figure

    @functools.cached_property
    def _figure(self) -> str:
        from gradwalk.export import notebook_figure

        return notebook_figure(self)

    def __repr__(self) -> str:
        from gradwalk.present import verdicts

        return f"<Walk of {self.title}: {verdicts.headline(self.graph, self.findings)}>"
