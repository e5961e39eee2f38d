"""The full record of one pass, which a walk is built from."""

from __future__ import annotations

import dataclasses
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from gradwalk.engine.forgetting import forget
from gradwalk.engine.node import Node, Variable, next_serial
from gradwalk.engine.scope import current, scoped


@dataclasses.dataclass(frozen=True)
class Query:
    """One request for gradients: a call of `backward`, `grad` or `walk`."""

    output: Node
    seed: Any  # The gradient that the output starts with.
    arguments: tuple[Variable, ...] = ()
    only_arguments: bool = False  # `grad` treats every other variable as a constant.


class Tape:
    """Keeps what is normally let go: the inputs of cuts, and nodes that feed nothing."""

    def __init__(self, watcher: Callable[[Query, Tape], None] | None = None) -> None:
        self.nodes: list[Node] = []
        self.variables: weakref.WeakSet[Variable] = weakref.WeakSet()
        self.watcher = watcher
        self._end_of_last_pass = 0

    def announce(self, query: Query) -> None:
        """A pass is complete. Let the one before it go, so that a training loop stays in flat memory."""
        if query.output.serial > self._end_of_last_pass:
            for node in self.nodes:
                if node.serial < self._end_of_last_pass and node.inputs and not node.carries:
                    forget(node)
            self.nodes = [node for node in self.nodes if node.serial > self._end_of_last_pass]
            self._end_of_last_pass = next_serial()
        if self.watcher:
            self.watcher(query, self)


def announce(query: Query) -> None:
    """Tell the tape, if there is one. A query inside another is part of that one's forward pass."""
    scope = current()
    if scope.tape and not scope.in_transform:
        scope.tape.announce(query)


@contextmanager
def record() -> Iterator[None]:
    """Keep the whole graph of the block, so that `walk` can show what lies behind a cut and what is unused."""
    with scoped(tape=current().tape or Tape()):
        yield
