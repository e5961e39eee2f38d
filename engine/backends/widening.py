"""Add up long sums in a wider dtype, so that they do not drift."""

from __future__ import annotations

import numpy as np

from gradwalk.engine.backends.emitter import Emitter
from gradwalk.engine.backends.fusion import can_fuse
from gradwalk.engine.core.node import Node
from gradwalk.engine.ops.reductions import SUM


def sum_in_float64(emit: Emitter, node: Node) -> Node | None:
    """Lower a sum to one in float64, and a cast back."""
    if node.dtype == np.float64 or not can_fuse(node, emit.abilities):
        return None
    return emit.cast(emit.node(SUM, node.inputs, node.shape, np.dtype(np.float64), **node.params), node.dtype)
