"""Add up long sums in float64, so that they do not drift."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gradwalk.engine.backends.fusion import Abilities, can_fuse
from gradwalk.engine.node import Node, next_serial
from gradwalk.engine.ops.elementwise import ASTYPE
from gradwalk.engine.ops.reductions import SUM


def widen_sums(nodes: Sequence[Node], abilities: Abilities) -> list[Node]:
    """Turn each narrow sum into a float64 sum and a cast. The nodes must be the compiler's own copies."""
    result = []
    for node in nodes:
        if node.op is SUM and node.dtype != np.float64 and node.inputs[0].size > 1 and can_fuse(node, abilities):
            total = Node(SUM, node.inputs, node.params, node.shape, np.dtype(np.float64))
            node.op, node.inputs, node.params = ASTYPE, (total,), {"dtype": node.dtype}
            result.append(total)
        node.serial = next_serial()
        result.append(node)
    return result
