"""The PyTorch side of api.py. It is imported only once the user's code has imported torch."""

from __future__ import annotations

from typing import Any

import torch

from gradwalk.build.walk import build_walk
from gradwalk.engine import pytrees
from gradwalk.engine.errors import GradwalkError, at_line
from gradwalk.engine.transforms.linearize import named_arguments
from gradwalk.frontends.pytorch.api import asking, is_recorded, recording, recording_of
from gradwalk.frontends.pytorch.checks import check_grads
from gradwalk.frontends.pytorch.functions import leaving_no_mark
from gradwalk.model import Walk
from gradwalk.model.finding import UNUSABLE

__all__ = ["assert_gradients", "check_grads", "recording", "walk"]


def walk(loss: Any, args: tuple[Any, ...]) -> Walk:
    if callable(loss):
        f = getattr(loss, "forward", loss)
        with recording(), leaving_no_mark(), torch.enable_grad():
            given = pytrees.rebuild(args, [asking(leaf, name) for name, leaf in named_arguments(f, args)])
            loss = loss(*given)
        if not isinstance(loss, torch.Tensor):
            raise GradwalkError(at_line(f"the function returned {type(loss).__name__}. Return the loss as a tensor."))
    elif args:
        raise GradwalkError(
            at_line("gw.walk takes a loss, or a function and its arguments. A tensor needs no arguments.")
        )
    return build_walk(recording_of(loss))


def assert_gradients(loss: Any, params: Any) -> None:
    named = _named(params)
    if not named:
        raise GradwalkError(at_line("assert_gradients was given no parameters to check."))
    for name, x in named.items():
        if not (isinstance(x, torch.Tensor) and x.requires_grad):
            raise AssertionError(f"{name} gets no gradient: it does not ask for one. Call requires_grad_() on it.")
        if not x.is_leaf:
            raise AssertionError(f"{name} gets no gradient: it is computed from another tensor, and so is no leaf.")
    recorded = recording_of(loss, named)
    result = build_walk(recorded)
    wanted = set(map(id, named.values()))
    ids = {at for at, node in enumerate(recorded.nodes) if id(recorded.graph.traces[node].held) in wanted}
    faults = [x for x in result.findings if x.kind in UNUSABLE and ids & {x.node, *x.facts.get("variables", ())}]
    if faults and is_recorded(loss):
        raise AssertionError("\n".join(fault.message for fault in faults))
    if faults:
        advice = "For the cause and its line, compute the loss inside `with gw.record():`."
        raise AssertionError("\n".join([*(f"{fault.title}." for fault in faults), advice]))


def _named(params: Any) -> dict[str, Any]:
    """The tensors to check, by name. Of a module, those that are not frozen."""
    if isinstance(params, torch.nn.Module):
        return {name: x for name, x in params.named_parameters() if x.requires_grad}
    params = params if isinstance(params, torch.Tensor | dict) else list(params)
    if isinstance(params, list) and params and all(isinstance(x, tuple) and isinstance(x[0], str) for x in params):
        return dict(params)  # From named_parameters().
    return dict(pytrees.named_leaves(params, "params"))
