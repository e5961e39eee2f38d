"""A graph as the views read it: nodes with their verdicts, and the steps of the backward pass."""

from __future__ import annotations

import collections
import dataclasses
import functools
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from gradwalk.model.columns import Columns, OnDemand, unpacked
from gradwalk.model.formula import Formula, spell
from gradwalk.model.parts import Edge, Share, Step, WalkNode
from gradwalk.model.values import brief

Parts = Sequence[int]  # The positions in the columns of the shares that are shown as one.


class Graph:
    """Makes each node, step and share from its columns when that is first asked for."""

    def __init__(self, columns: Columns, output: int) -> None:
        self.columns, self.output = columns, output
        self.ids = columns.ids
        self.stand_ins: dict[int, int] = {}  # For each node that is folded away, the one that is shown.
        self._nodes: dict[int, WalkNode] = {}
        self._steps: dict[int, Step] = {}

    @staticmethod
    def of(nodes: Sequence[WalkNode], steps: Sequence[Step], output: int) -> Graph:
        """The graph of these objects."""
        by_id = {node.id: node for node in nodes}
        rows = list(map(by_id.get, range(nodes[-1].id + 1)))
        fields = [field.name for field in dataclasses.fields(WalkNode) if field.name != "id"]
        columns = Columns(list(by_id), {name: [row and getattr(row, name) for row in rows] for name in fields})
        for step in steps:
            columns.steps.append(step.node)
            columns.starts.append(columns.starts[-1] + len(step.shares))
        for field in dataclasses.fields(Share):
            columns.shares[field.name] = [getattr(share, field.name) for step in steps for share in step.shares]
        return Graph(columns, output)

    @staticmethod
    def empty(why: str) -> Graph:
        """A graph of one node, whose name says why there is no other."""
        return Graph.of([WalkNode(0, "constant", (), (), "float64", why, reason="constant")], (), 0)

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph, (self.columns, self.output)

    # Nodes

    def __getitem__(self, id: int) -> WalkNode:
        """The node with this id or, if it is folded away, the one that stands for it."""
        id = self.stand_ins.get(id, id)
        if id not in self._nodes:
            if id not in self:
                raise KeyError(id)
            self._nodes[id] = self._make_node(id)
        return self._nodes[id]

    def __contains__(self, id: int) -> bool:
        return id in self._id_set

    @functools.cached_property
    def _id_set(self) -> Collection[int]:
        return self.ids if isinstance(self.ids, range) else set(self.ids)

    def _make_node(self, id: int) -> WalkNode:
        fields = {name: column[id] for name, column in self.columns.nodes.items() if column[id] is not None}
        fields |= {name: unpacked(fields.get(name), fields["shape"]) for name in ("value", "grad")}
        return WalkNode(id, **fields)

    def inputs_of(self, id: int) -> tuple[int, ...]:
        return self.columns.nodes["inputs"][id]

    @property
    def nodes(self) -> Sequence[WalkNode]:
        """In the order in which they were computed."""
        return OnDemand(self.ids, self.__getitem__)

    def having(self, field: str, values: Collection[Any]) -> list[WalkNode]:
        """The nodes whose `field` has one of these values. No other node is made."""
        column = self.columns.nodes[field]
        return [node for id in self.ids if column[id] in values and getattr(node := self[id], field) in values]

    @functools.cached_property
    def variables(self) -> tuple[WalkNode, ...]:
        return tuple(self.having("op", {"variable"}))

    @functools.cached_property
    def pruned(self) -> Sequence[WalkNode]:
        """The nodes that depend on a variable and get no gradient."""
        reasons = self.columns.nodes["reason"]
        return OnDemand([id for id in self.ids if reasons[id] not in (None, "constant")], self.__getitem__)

    @functools.cached_property
    def live_count(self) -> int:
        return list(map(self.columns.nodes["reason"].__getitem__, self.ids)).count(None)

    # Edges

    @functools.cached_property
    def users(self) -> dict[int, list[int]]:
        users: dict[int, list[int]] = {id: [] for id in self.ids}
        for id in self.ids:
            for source in dict.fromkeys(self.inputs_of(id)):
                users[source].append(id)
        return users

    @functools.cached_property
    def edges(self) -> tuple[Edge, ...]:
        """One for each pair of nodes, so `x * x` has one."""
        reasons, is_backward = self.columns.nodes["reason"], any(x is not None for x in self._column("origin"))
        flowing = {(self._receiver(parts), id) for id in self.step_of for parts in self._leaving(id)}
        edges = []
        for user in self.ids:
            for source in dict.fromkeys(self.inputs_of(user)):
                if reasons[source] == "constant":
                    edges.append(Edge(source, user, "constant"))
                elif (source, user) in flowing or (is_backward and not reasons[source]):
                    edges.append(Edge(source, user, "live"))
                else:
                    edges.append(Edge(source, user, "stop" if reasons[source] and not reasons[user] else "dead"))
        return tuple(edges)

    def _column(self, field: str) -> Iterable[Any]:
        return self.columns.nodes.get(field, ())

    # Steps

    @functools.cached_property
    def step_of(self) -> dict[int, int]:
        """For each live node, the index of its step."""
        return {id: index for index, id in enumerate(self.columns.steps)}

    @functools.cached_property
    def distances(self) -> dict[int, int]:
        """For each live node, the fewest edges from it to the output, through live nodes."""
        distances = {self.output: 0} if self.output in self.step_of else {}
        waiting = collections.deque(distances)
        while waiting:
            user = waiting.popleft()
            for source in self.inputs_of(user):
                if source < self.output and source in self.step_of and source not in distances:
                    distances[source] = distances[user] + 1
                    waiting.append(source)
        return distances

    @functools.cached_property
    def steps(self) -> Sequence[Step]:
        """The backward pass, loss first. Empty if the loss itself is pruned."""
        return OnDemand(list(self.step_of), self._step)

    def _step(self, id: int) -> Step:
        if id not in self._steps:
            self._steps[id] = Step(id, tuple(self._make_share(id, parts) for parts in self._leaving(id)))
        return self._steps[id]

    def _leaving(self, id: int) -> Sequence[Parts]:
        """The shares that a live node hands on."""
        index = self.step_of[id]
        return [(at,) for at in range(self.columns.starts[index], self.columns.starts[index + 1])]

    def _receiver(self, parts: Parts) -> int:
        source = self.columns.shares["source"][parts[0]]
        return self.stand_ins.get(source, source)

    def _make_share(self, id: int, parts: Parts) -> Share:
        stored = {name: column[parts[0]] for name, column in self.columns.shares.items()}
        source, rule, shapes = stored["source"], stored["rule"], self.columns.nodes["shape"]
        formula = stored.get("formula") or spell(rule, functools.partial(self._name, self[id]))
        value, total = (unpacked(stored[name], shapes[source]) for name in ("value", "total"))
        assert total is not None
        return Share(source, source, formula, unpacked(stored["local"], shapes[id]), value, total, rule)

    def _name(self, node: WalkNode, leaf: Formula) -> str:
        """What the text of a formula calls one of its leaves."""
        if leaf.kind == "upstream":
            return "∇"
        named = self[node.inputs[leaf.parts[0]]] if leaf.parts else node
        if leaf.kind == "indexer" and named.value is not None and named.value.size <= 3:
            return brief(named.value, 12)
        return f"{named.op}(…)" if named.label == named.op and named.inputs else named.label

    @functools.cached_property
    def arrivals(self) -> dict[int, Sequence[tuple[int, Share]]]:
        """For each node, the shares that it receives, in order, each with the index of the step that sends it."""
        keys: dict[int, list[tuple[int, int]]] = collections.defaultdict(list)
        for id, index in self.step_of.items():
            for number, parts in enumerate(self._leaving(id)):
                keys[self._receiver(parts)].append((index, number))

        def arrival(key: tuple[int, int]) -> tuple[int, Share]:
            return key[0], self.steps[key[0]].shares[key[1]]

        return collections.defaultdict(tuple, {id: OnDemand(own, arrival) for id, own in keys.items()})
