"""How a graph is stored: one list for each field. An object for each node would cost more than the pass itself."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar, overload

import numpy as np

from gradwalk.model.values import Summary, Value, without_copies

Item = TypeVar("Item")


@dataclasses.dataclass
class Columns:
    ids: Sequence[int]  # In the order in which the nodes were computed.
    nodes: dict[str, list[Any]]  # For fields of WalkNode, the list of values by id.
    steps: list[int] = dataclasses.field(default_factory=list)  # The id of each step's node.
    starts: list[int] = dataclasses.field(default_factory=lambda: [0])  # Where each step's shares start and end.
    shares: dict[str, list[Any]] = dataclasses.field(default_factory=dict)  # For fields of Share, their values.


def packed(value: Any) -> Any:
    """`value` in the least room: a single float64 as a Python float, and a broadcast array without its copies."""
    if type(value) is np.float64:
        return float(value)
    if isinstance(value, np.ndarray) and 0 in value.strides:
        return without_copies(value)
    return value


def unpacked(value: Any, shape: tuple[int, ...]) -> Value | None:
    """What `packed` was given, as an array that cannot be written to."""
    return value if value is None or isinstance(value, Summary) else np.broadcast_to(value, shape)


class OnDemand(Sequence[Item], Generic[Item]):
    """The sequence of `make(key)` for each of `keys`. An item is made only when it is asked for."""

    def __init__(self, keys: Sequence[Any], make: Callable[[Any], Item]) -> None:
        self._keys, self._make = keys, make

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[Item]:
        return map(self._make, self._keys)

    @overload
    def __getitem__(self, index: int) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Item]: ...
    def __getitem__(self, index: int | slice) -> Item | Sequence[Item]:
        return OnDemand(self._keys[index], self._make) if isinstance(index, slice) else self._make(self._keys[index])
