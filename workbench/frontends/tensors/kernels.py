"""The kernels that `jit` would generate for a pass, and which node each belongs to."""

from __future__ import annotations

import dataclasses

import numpy as np

from gradwalk.engine.backends.fusion import LONGEST_LOOP, Abilities, Loop
from gradwalk.engine.backends.loop_body import Body
from gradwalk.engine.backends.lowering import lower
from gradwalk.engine.backends.memory_ops import VIEW
from gradwalk.engine.backends.reference import pending
from gradwalk.engine.backends.schedule import schedule
from gradwalk.engine.backends.simplify import simplify
from gradwalk.engine.backends.widening import sum_in_float64
from gradwalk.engine.core.backward import as_tensor, pull_back
from gradwalk.engine.core.node import Node
from gradwalk.engine.core.prune import Pruning
from gradwalk.engine.core.record import constant, to_node
from gradwalk.engine.core.scope import Scope, use_scope
from gradwalk.engine.core.tensor import Tensor
from gradwalk.engine.ops.reductions import SUM
from gradwalk.frontends.tensors.recording import TensorRecording
from gradwalk.model.parts import KernelText


def kernels_by_node(recording: TensorRecording) -> dict[int, tuple[KernelText, ...]]:
    """For each node's id, the kernels that compute its value or run its rule."""
    from gradwalk.engine.backends.cpu.kernel import CpuKernel
    from gradwalk.engine.backends.cuda.kernel import kernel_source

    copies: dict[Node, Node] = {}
    for node in recording.pruning.order:
        inputs = tuple(copies[source] for source in node.inputs) if recording.pruning.parents(node) else ()
        keeps_value = not inputs or node.op.is_user_rule  # A user's rule runs on the values that it saved.
        copies[node] = dataclasses.replace(node, inputs=inputs, value=node.value if keeps_value else None)
    ids = {copy: id for id, copy in enumerate(copies.values())}

    output = copies[recording.query.output]
    pruning = Pruning([output], [copies[variable] for variable in recording.pruning.variables])
    with use_scope(Scope(deferred=True)), np.errstate(all="ignore"):
        visits = pull_back(pruning, {output: Tensor(constant(recording.query.seed))}, as_tensor)
        outputs = [output, *(to_node(visit.gradient) for visit in visits if not visit.node.inputs)]

    simpler = simplify(outputs, ())
    abilities = Abilities(reductions=(SUM,), index_arrays=False)  # What both kinds of kernel can do.
    lowered = lower([simpler[node] for node in outputs], abilities, {SUM: sum_in_float64})
    stand_ins = {node: lowered.get(copy, copy) for node, copy in simpler.items()}
    owners: dict[Node, list[int]] = {}  # For each node of the lowered graph, the forward nodes that it works for.
    for node in pending(outputs):
        if (owner := node if node in ids else node.origin) and stand_ins[node] not in map(stand_ins.get, node.inputs):
            owners.setdefault(stand_ins[node], []).append(ids[owner])

    members: dict[Loop, set[int]] = {}  # The turns of a Python loop share their kernels.
    for part, own in schedule([stand_ins[node] for node in outputs], abilities):
        if isinstance(part, Loop) and len(part.elements) <= 2 * LONGEST_LOOP:
            nodes = [x for node in part.nodes for x in (own[node], *(x for x in own[node].inputs if x.op is VIEW))]
            members.setdefault(part, set()).update(id for node in nodes for id in owners.get(node, ()))
    found: dict[int, list[KernelText]] = {}
    for loop, own_ids in members.items():
        kernel = CpuKernel(Body(loop))
        text = KernelText(kernel.source(kernel.size), kernel_source(kernel.body), tuple(sorted(own_ids)))
        for id in own_ids:
            found.setdefault(id, []).append(text)
    return {id: tuple(texts) for id, texts in found.items()}
