"""One step of a program: a NumPy call, a kernel or a transfer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gradwalk.engine.core.node import Node


class Instruction:
    """Computes the values of `outputs` from those of `inputs`."""

    inputs: Sequence[Node]
    outputs: Sequence[Node]
    is_fresh = False  # Its results share memory with nothing.
    views: Sequence[Node] = ()  # Those of its results for which that does not hold after all.
    is_silent = False  # It never makes NumPy warn.
    gives_scalars = False  # A result with no axes is a NumPy scalar, and not a 0-d array or a Python float.
    host_from: int | None = None  # On a GPU, the inputs from this position on are read on the host.

    def __call__(self, values: list[Any]) -> Sequence[Any]:
        raise NotImplementedError
