"""Keep the first call of any program to seconds."""

from __future__ import annotations

import collections
from collections.abc import Iterable

MOST_COMPILED_LINES = 2000  # A kernel that comes again counts once.
OVERHEAD, BRANCH = 15, 5  # Any kernel, and each branch in it, compile as slowly as this many more lines.


def over_budget(kernels: Iterable[tuple[str, float]]) -> set[str]:
    """The sources that are left to NumPy, given each kernel's source and work. The busiest are compiled first."""
    work = collections.Counter[str]()
    for source, amount in kernels:
        work[source] += int(amount)
    room, left_out = MOST_COMPILED_LINES, set()
    for source, _ in work.most_common():
        length = OVERHEAD + source.count("\n") + BRANCH * source.count(" if ")
        if length <= room:
            room -= length
        else:
            left_out.add(source)
    return left_out
