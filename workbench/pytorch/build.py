"""Put the Walk of a PyTorch pass together."""

from __future__ import annotations

import dataclasses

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
from gradwalk.recorder.build import NO_OPS, diagnosed, gradient_name, local_derivative
from gradwalk.recorder.formulas import ATOM, formula, symbol
from gradwalk.recorder.probes import rebound_to

Described = dict[Node, model.Node]


def build_torch_walk(survey: TorchSurvey, title: str) -> model.Walk:
    describer = Describer(survey)
    nodes = describer.describe_all()
    with entered(Scope()), np.errstate(all="ignore"):
        full = model.Graph(tuple(nodes.values()), _steps(survey, nodes), nodes[survey.output].id)
    backward = _backward_graph(full)
    walk = model.Walk(title, full, backward, describer.groups, (), describer.reader.sources, "torch")
    return diagnosed(walk, _evidence(survey, nodes))


def _steps(survey: TorchSurvey, nodes: Described) -> tuple[model.Step, ...]:
    totals: dict[Node, np.ndarray] = {}
    steps = []
    for node in [node for node in reversed(nodes) if nodes[node].reason is None]:
        shares = []
        for position, value in survey.graph.shares.get(node, {}).items():
            source = node.inputs[position]
            if nodes[source].reason is None:
                totals[source] = read_only(totals[source] + value if source in totals else value)
                text, local = _formula(survey, nodes, node, position)
                id = nodes[source].id
                shares.append(model.Share(id, id, text, local, read_only(value), totals[source]))
        steps.append(model.Step(nodes[node].id, tuple(shares)))
    return tuple(steps)


def _formula(survey: TorchSurvey, nodes: Described, node: Node, position: int) -> tuple[str, np.ndarray | None]:
    """Our rule is shown only if it gives the very share that PyTorch handed on."""

    def label(node: Node) -> str | None:
        return nodes[node].label if nodes[node].label != nodes[node].op else None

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
        name = gradient_name(target) if is_whole else None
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
    return model.Graph(tuple(nodes), (), len(nodes) - 1) if nodes else NO_OPS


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
