"""Put the Walk of a PyTorch pass together."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable

import numpy as np

from gradwalk import model
from gradwalk.diagnosis.evidence import Evidence
from gradwalk.engine.backward import as_tensor, project
from gradwalk.engine.node import Node
from gradwalk.engine.op import read_only
from gradwalk.engine.recording import constant
from gradwalk.engine.scope import Scope, entered
from gradwalk.engine.tensor import Tensor, to_node
from gradwalk.model import wording
from gradwalk.pytorch import causes, dead_ends, ops
from gradwalk.pytorch.describe import Describer
from gradwalk.pytorch.survey import TorchSurvey
from gradwalk.recorder.build import diagnosed, labeller, local_derivative, steps_of
from gradwalk.recorder.formulas import ATOM, formula, symbol
from gradwalk.recorder.probes import Described, rebound_to


def build_torch_walk(survey: TorchSurvey, title: str) -> model.Walk:
    describer = Describer(survey)
    nodes = describer.describe_all()
    with entered(Scope()):
        full = model.Graph(tuple(nodes.values()), _steps(survey, nodes), nodes[survey.output].id)
    backward = _backward_graph(full)
    walk = model.Walk(title, full, backward, describer.groups, (), describer.reader.sources, "torch")
    return diagnosed(walk, _evidence(survey, nodes))


def _steps(survey: TorchSurvey, nodes: Described) -> tuple[model.Step, ...]:
    live = [node for node in reversed(nodes) if nodes[node].reason is None]
    handed = {
        node: {
            p: read_only(x) for p, x in survey.graph.shares.get(node, {}).items() if not nodes[node.inputs[p]].reason
        }
        for node in live
    }
    return steps_of(handed, nodes, functools.partial(_formula, survey, labeller(nodes)))


def _formula(
    survey: TorchSurvey, label: Callable[[Node], str | None], node: Node, position: int
) -> tuple[str, np.ndarray | None]:
    """Our rule is shown only if it gives the very share that PyTorch handed on."""
    gradient, name = survey.graph.gradients[node], node.op.name
    if ops.is_ours(node.op) and not node.op.is_flat(node, position):
        (ours,) = node.op.shares(node, [position], gradient, node.value, [x.value for x in node.inputs])
        if ops.agree(np.asarray(project(ours, node.inputs[position])), survey.graph.shares[node][position]):
            with entered(Scope(deferred=True)):
                upstream = constant(gradient)
                (share,) = node.op.shares(
                    node, [position], Tensor(upstream), Tensor(node), list(map(as_tensor, node.inputs))
                )
            return formula(node, position, upstream, to_node(share), label), local_derivative(node, position)
    elif name == "linear" and len(node.inputs) in (2, 3) and node.inputs[1].ndim == 2:
        x, weight = (symbol(label(a), b).within(ATOM) for a, b in zip(node.inputs, ("input", "weight"), strict=False))
        outer = f"∇ᵀ @ {x}" if node.ndim == 2 else f"outer(∇, {x})" + ", summed over the batch" * (node.ndim > 2)
        return (f"∇ @ {weight}", outer, "sum ∇ over the batch")[position], None
    elif name in ops.WORDS and not (name in ("max", "min") and len(node.inputs) > 1) and not ops.takes_numbers(name):
        return ops.WORDS[name], None
    is_users = survey.graph.traces[node].event.unseen == "an autograd.Function" and name != "result"
    return f"{wording.USERS_RULE} {name}" if is_users else f"PyTorch's rule for {name}", None


def _backward_graph(full: model.Graph) -> model.Graph:
    """PyTorch's rules are closed to us, so each share is one node, and shares that meet are added."""
    nodes: list[model.Node] = []

    def add(op: str, inputs: list[int], origin: model.Node, target: model.Node, value: object, is_whole: bool) -> int:
        name = wording.gradient_name(target) if is_whole else None
        node = model.Node(len(nodes), op, tuple(inputs), target.shape, target.dtype, name, None, origin.span)
        nodes.append(dataclasses.replace(node, value=value, group=origin.group, origin=origin.id))  # type: ignore[arg-type]
        return node.id

    arrived: dict[int, list[int]] = {}
    for step in full.steps:
        node, parts = full[step.node], arrived.get(step.node, [])
        gradient = parts[0] if len(parts) == 1 else add("add" if parts else "seed", parts, node, node, node.grad, True)
        for share in step.shares:
            is_whole = len(full.arrivals[share.input]) == 1
            sent = add(f"{node.op} backward", [gradient], node, full[share.input], share.value, is_whole)
            arrived.setdefault(share.input, []).append(sent)
    return model.Graph(tuple(nodes), (), len(nodes) - 1) if nodes else model.Graph.empty("no ops")


def _evidence(survey: TorchSurvey, nodes: Described) -> Evidence:
    traces = survey.graph.traces
    escapes = [node for node in nodes if node.cut == "escaped"]
    is_used = {node: bool(survey.verdicts[node].is_cut and node in survey.to_loss) for node in escapes}
    rebound = rebound_to(nodes, survey.output, survey.dropped)
    return Evidence(
        silent_escapes={nodes[x].id for x in escapes if dead_ends.is_silent(traces[x]) or is_used[x]},
        harmless_escapes={nodes[x].id for x in escapes if traces[x].cut in ("new_leaf", "written")},
        retired={nodes[x].id for x in survey.retired if nodes[x].id not in rebound},
        rebound=rebound,
        spellings=causes.SPELLINGS,
    )
