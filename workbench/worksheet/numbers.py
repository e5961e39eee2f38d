"""New numbers for a function's arguments, by the rules of a worksheet's variants."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from gradwalk.build.api import walk
from gradwalk.engine import pytrees
from gradwalk.engine.core.scope import Scope, use_scope
from gradwalk.engine.core.tensor import Tensor, tensor
from gradwalk.engine.errors import GradwalkError
from gradwalk.engine.transforms.linearize import named_arguments
from gradwalk.worksheet.inputs import may_vary
from gradwalk.worksheet.search import NumberSearch, Variant
from gradwalk.worksheet.values import floats_of, like


def varied(f: Callable[..., Any], args: tuple[Any, ...], seed: str) -> tuple[Any, ...]:
    """Arguments of the same types and shapes as `args`, for which `gw.walk(f, *args)` is easy to work by hand.

    The same `seed`, such as a student's name, always gives the same ones. Integers, labels and exponents stay as they
    are. It raises GradwalkError if there are no such arguments.
    """
    named = named_arguments(f, args)
    with use_scope(Scope(backend="numpy")), warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        first = walk(f, *args)
        fixed = {node.name for node in first.graph.variables if not may_vary(first, node)}
        floats = {at: floats_of(leaf) for at, (name, leaf) in enumerate(named) if name not in fixed}
        own = {at: value for at, value in floats.items() if value is not None}
        if not own:
            raise GradwalkError("no argument can be varied. Pass floats, as in 3.0, or arrays of them.")

        def arguments(inputs: list[np.ndarray]) -> tuple[Any, ...]:
            new = {at: _argument(named[at][1], value) for at, value in zip(own, inputs, strict=True)}
            return pytrees.rebuild(args, [new.get(at, leaf) for at, (_, leaf) in enumerate(named)])

        search = NumberSearch(lambda inputs: walk(f, *arguments(inputs)), Variant(list(own.values()), first), seed)
        return arguments(search.next_variant().inputs)


def _argument(own: Any, value: np.ndarray) -> Any:
    if isinstance(own, Tensor):
        return tensor(value.astype(own.dtype), requires_grad=own.requires_grad)
    return like(own, value)
