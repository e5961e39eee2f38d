"""Make it safe for every update to write into the memory of the array that it updates."""

from __future__ import annotations

import collections
from collections.abc import Sequence

from gradwalk.engine.backends.fusion import Abilities, can_fuse
from gradwalk.engine.backends.memory_ops import EMPTY, GATHER, PRODUCT, STORE, UPDATE, VIEW, behind
from gradwalk.engine.core.node import Node


def protect_bases(nodes: Sequence[Node], outputs: Sequence[Node], abilities: Abilities) -> list[Node]:
    """The nodes other than views, with a copy before each update whose base something else still needs.

    A base that is read only to be copied, or was looked up in earlier, needs none: that is done before the update.
    """
    nodes = [node for node in nodes if node.op is not VIEW]
    readers: dict[Node, list[Node]] = collections.defaultdict(list)
    for node in nodes:
        for source in node.inputs:
            readers[behind(source)].append(node)

    ordered: dict[Node, None] = {}
    wanted = set(outputs)
    for node in nodes:
        if node.op is UPDATE:
            base = node.inputs[0]
            has_own_memory = base in ordered and (base.op in (UPDATE, EMPTY, PRODUCT) or can_fuse(base, abilities))
            in_the_way = [x for x in readers[base] if x.op is not STORE and not (x.op is GATHER and x in ordered)]
            if has_own_memory and base not in wanted and in_the_way == [node]:
                ordered.update(dict.fromkeys(x for x in readers[base] if x is not node))
            else:
                copy = Node(STORE, (base,), {}, base.shape, base.dtype, place=node.place)
                node.inputs, ordered[copy] = (copy, *node.inputs[1:]), None
        ordered[node] = None
    return list(ordered)
