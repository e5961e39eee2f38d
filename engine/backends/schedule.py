"""Turn a lowered graph into a list of steps, in which the turns of a loop share their kernels.

Turns that are wired alike form a family, and only its first is fused and compiled. What differs between them, such
as the `t` of `xs[t]` or the number in `t * dt`, is taken out of the code and passed in. A turn that differs in more
than that forms another family, so no loop needs to be regular.
"""

from __future__ import annotations

import collections
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from gradwalk.engine.backends.fusion import Abilities, Loop, can_fuse, fuse
from gradwalk.engine.backends.in_place import protect_bases
from gradwalk.engine.backends.memory_ops import ALIAS, VIEW, behind, layout
from gradwalk.engine.backends.reference import NumPyCalls, pending
from gradwalk.engine.backends.rerolling import kind_of, split_into_turns
from gradwalk.engine.backends.simplify import CAPTURED
from gradwalk.engine.core.builtin_ops import CONSTANT
from gradwalk.engine.core.node import Node


class Launch(NamedTuple):
    """One step: a fused loop or a single node of a family's first turn, run for one of its turns."""

    part: Loop | Node
    own: dict[Node, Node]  # From the first turn's nodes and inputs to this turn's.

    @property
    def inputs(self) -> list[Node]:
        sources = self.part.inputs if isinstance(self.part, Loop) else map(behind, self.part.inputs)
        return [self.own[node] for node in sources]

    @property
    def outputs(self) -> list[Node]:
        """An update comes after the one whose result it changes."""
        return [self.own[node] for node in (self.part.outputs[::-1] if isinstance(self.part, Loop) else [self.part])]

    def in_numpy(self) -> NumPyCalls:
        """The same step as NumPy calls."""
        nodes = self.part.nodes if isinstance(self.part, Loop) else [self.part]
        return NumPyCalls([self.own[node] for node in nodes], self.outputs)


def schedule(outputs: Sequence[Node], abilities: Abilities) -> list[Launch]:
    """The steps that compute `outputs`, in an order in which they can run."""
    nodes = protect_bases(pending(outputs), outputs, abilities)
    numbers: dict[Hashable, int] = {}
    # Whether a kernel can do a comparison depends on the size of its number.
    keys = ((kind_of(node), node.dtype.kind == "b" and can_fuse(node, abilities)) for node in nodes)
    kinds = [numbers.setdefault(key, len(numbers)) for key in keys]
    turns, families = [], collections.defaultdict(list)
    for span in split_into_turns(nodes, kinds):
        turns.append(nodes[span])
        families[(*kinds[span], *_wiring(turns[-1]))].append(turns[-1])

    needed = set(outputs)  # What some other turn reads.
    for turn in turns:
        needed.update({behind(x) for node in turn for x in node.inputs}.difference(turn))
    launches = {}
    for family in families.values():
        _take_out_differences(family, abilities)
        results = [same[0] for same in zip(*family, strict=True) if not needed.isdisjoint(same)]
        parts, first = fuse(family[0], results, abilities), _with_inputs(family[0])
        for turn in family:
            own = dict(zip(first, _with_inputs(turn), strict=True))
            launches[id(turn)] = [Launch(part, own) for part in parts]
    return [launch for turn in turns for launch in launches[id(turn)]]


def _with_inputs(turn: list[Node]) -> list[Node]:
    return [*turn, *[behind(x) for node in turn for x in node.inputs]]


def _wiring(turn: list[Node]) -> list[Hashable]:
    """Which node each input of a turn is, and how it is looked at. The nodes are numbered as they come."""
    numbers = {node: number for number, node in enumerate(turn)}
    wiring: list[Hashable] = []
    for node in turn:
        for x in node.inputs:
            source = behind(x)
            number = None if source.op is CONSTANT else numbers.setdefault(source, len(numbers))
            steps = tuple([position.steps for position in x.params["at"]]) if x.op is VIEW else None
            wiring.append((number, source.shape, source.weak, steps))
    return wiring


def _take_out_differences(family: list[list[Node]], abilities: Abilities) -> None:
    """Change the turns so that the same code fits all. A view's start, or a number, that differs becomes an input."""
    for place in reversed(range(len(family[0]) if len(family) > 1 else 0)):
        same = [turn[place] for turn in family]
        for position, first in enumerate(same[0].inputs):
            inputs = [node.inputs[position] for node in same]
            if first.op is VIEW and any(x.params["at"] != first.params["at"] for x in inputs):
                inputs = list(map(_from_its_start, inputs))
                for turn, x in zip(family, inputs, strict=True):
                    turn.insert(place, behind(x))
            elif behind(first).op is CONSTANT and len({repr(np.asarray(behind(x).value).item()) for x in inputs}) > 1:
                inputs = [_from_memory(x, in_kernel=can_fuse(same[0], abilities)) for x in inputs]
            else:
                continue
            for node, x in zip(same, inputs, strict=True):
                node.inputs = (*node.inputs[:position], x, *node.inputs[position + 1 :])


def _from_its_start(view: Node) -> Node:
    """The same elements, as a view of the stretch of memory that holds them."""
    where = layout(view)
    low, high = where.reach(view.shape)
    shape = (high - low + 1,)
    stretch = Node(ALIAS, view.inputs, {"start": low, "shape": shape}, shape, view.dtype)
    return Node(VIEW, (stretch,), {"at": (where.shifted(-low),), "shape": view.shape}, view.shape, view.dtype)


def _from_memory(x: Node, in_kernel: bool) -> Node:
    """The same number, as one that a kernel loads. In a kernel, a Python int counts as a float."""
    if x.op is VIEW:
        return Node(VIEW, (_from_memory(x.inputs[0], in_kernel=False),), x.params, x.shape, x.dtype)
    if x.weak and in_kernel:
        return Node(CAPTURED, (), {}, (), np.dtype(float), float(x.value), weak=True)
    return Node(CAPTURED, (), {}, (), x.dtype, x.value, weak=x.weak)
