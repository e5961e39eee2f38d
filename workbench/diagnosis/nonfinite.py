"""Trace a NaN or an infinity to the op that made it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from gradwalk.diagnosis.context import DiagnosisContext, array, because
from gradwalk.model import Cause, Finding, Share, WalkNode
from gradwalk.model.element import Index
from gradwalk.model.values import first_index, magnitude

Test = Callable[[Any], Any]

TESTS: dict[str, Test] = {"nan": np.isnan, "inf": np.isinf}
# How an op makes NaN of an infinity.
FORMS = {"multiply": "zero_times_inf", "divide": "inf_over_inf", "subtract": "inf_minus_inf", "add": "inf_minus_inf"}


class Origin(NamedTuple):
    """The node where a NaN or an infinity arose, and how."""

    node: WalkNode
    cause: Cause

    def adding(self, **facts: Any) -> Cause:
        return because(self.cause.code, **self.cause.facts | facts)


def find(case: DiagnosisContext) -> Iterator[Finding]:
    """One finding for each op that spoils a gradient or, failing that, the loss."""
    told: dict[tuple[str, object], tuple[Origin, list[WalkNode]]] = {}
    known: dict[tuple[str, int], Origin] = {}
    for variable in case.variables:
        if kind := _kind(case.sizes[variable.id]):
            origin = _of_gradient(case, variable, kind, known)
            told.setdefault((kind, origin.node.span), (origin, []))[1].append(variable)
    for (kind, _), (origin, variables) in told.items():
        index = first_index(TESTS[kind](array(variables[0].grad)))
        spoiled = index if len(variables) == 1 and index != origin.cause.facts.get("index") else None
        yield case.finding(kind, variables[0], origin.node, origin.adding(variables=variables, spoiled=spoiled))
    if not told and (kind := _kind(magnitude(case.loss.value))):
        origin = _of_value(case, case.loss, TESTS[kind])
        yield case.finding(kind, case.loss, origin.node, origin.adding(variables=[], spoiled=None))


def _kind(size: float) -> str:
    return "nan" if math.isnan(size) else "inf" if math.isinf(size) else ""


def _is_odd(value: Any) -> Any:
    return ~np.isfinite(value)


def _of_gradient(case: DiagnosisContext, node: WalkNode, kind: str, known: dict[tuple[str, int], Origin]) -> Origin:
    """Trace a gradient's fault towards the loss, for as long as it came from there."""
    passed = []
    story: Origin | None = None
    test, meeting = TESTS[kind], None
    while (story := known.get((kind, node.id))) is None:
        passed.append(node.id)
        senders = case.senders(node)
        guilty = [(user, share) for user, share in senders if test(array(share.value)).any()]
        if not guilty and test is np.isnan and any(np.isinf(array(share.value)).any() for _, share in senders):
            test, meeting = np.isinf, because("signs_meet", node=node)
            continue
        if not guilty:
            story = Origin(node, because("sum_overflows" if senders else "bad_seed", dtype=node.dtype))
            break
        user, share = guilty[0]
        upstream = array(user.grad)
        if share.local is not None:
            at = _culprit(share, upstream, test)
            inherited = not np.isfinite(upstream[at])
        else:
            at, inherited = None, _is_odd(upstream).any()
        if not inherited:
            story = _of_step(case, user, share, at)
            break
        if not test(upstream).any():
            test = np.isinf if test is np.isnan else np.isnan
            is_flat = at is not None and array(share.local)[at] == 0
            meeting = because("flat_step" if is_flat else "step_makes_nan", node=user)
        node = user
    if kind == "nan" and test is np.isinf and "slope" in story.cause.facts:
        story = Origin(story.node, story.adding(then=meeting))
    known.update({(kind, id): story for id in passed})
    return story


def _culprit(share: Share, upstream: np.ndarray, test: Test) -> Index:
    """An element of an elementwise step that shows the fault."""
    spoiled = np.broadcast_to(test(array(share.value)), upstream.shape)
    product = (array(share.local) * upstream).astype(upstream.dtype)
    odd = spoiled & _is_odd(product)
    # An element that no mask hides goes first: repairing the mask would not repair it.
    return first_index(next((m for m in (odd & (upstream != 0), odd & test(product), odd) if m.any()), spoiled))


def _of_step(case: DiagnosisContext, user: WalkNode, share: Share, at: Index | None) -> Origin:
    """The origin of the fault in a step that was given a finite gradient."""
    inputs = [case.full[id] for id in user.inputs]
    hidden = at is not None and array(user.grad)[at] == 0
    if not hidden:
        for source in inputs:
            odd = _is_odd(array(source.value))
            if odd.any() and (at is None or np.broadcast_to(odd, user.shape)[at]):
                return _of_value(case, source, _is_odd)
    if at is None:
        return Origin(user, because("bad_pullback", ops=(user.op,)))

    local, source = array(share.local)[at], case.full[share.source]
    facts = {"slope": local, "index": at, "operands": _operands(inputs, user, at)}
    if np.isfinite(local):
        return Origin(user, because("share_overflows", upstream=array(user.grad)[at], dtype=source.dtype, **facts))
    mask = _mask_over(case, user, at) if hidden else None
    facts |= {"size": abs(local), "mask": mask}
    if mask and mask.op != "multiply":
        return Origin(user, because("unsafe_input", op=user.op, source=source, mask_op=mask.op, **facts))
    code = "masked" if mask else "zero_upstream" if hidden else "bad_slope"
    return Origin(user, because(code, ops=(user.op,), **facts))


def _mask_over(case: DiagnosisContext, node: WalkNode, at: Index) -> WalkNode | None:
    """The op of the user's that sends this very element a zero. It is followed for as long as elements line up."""
    while senders := case.senders(node):
        user, share = senders[0]
        if case.shown[user.id].op != user.op or any(other.id != user.id for other, _ in senders):
            return None
        if share.local is None or user.shape != node.shape:
            return user if user.op in ("index", "assign", "max", "min", "where") else None
        if array(user.grad)[at] != 0:
            return user if user.op in ("where", "multiply", "maximum", "minimum", "clip", "relu") else None
        node = user
    return None


def _of_value(case: DiagnosisContext, node: WalkNode, test: Test) -> Origin:
    """Go towards the inputs until a node is found that got finite numbers and gave a bad one."""
    bad = test(array(node.value))
    was_nan = bool(np.isnan(array(node.value)[bad]).any())
    meeting: WalkNode | None = None
    while True:
        inputs = [case.full[id] for id in node.inputs if case.full[id].value is not None]
        at = first_index(bad)
        lined_up = _is_elementwise(case, node)
        odd = [(x, _is_odd(array(x.value))) for x in inputs]
        odd = [(x, mask) for x, mask in odd if (np.broadcast_to(mask, node.shape)[at] if lined_up else mask.any())]
        if not odd:
            break
        source, mask = max(odd, key=lambda pair: np.isnan(array(pair[0].value)).any())
        nans = np.isnan(array(source.value))
        if was_nan and meeting is None and not nans.any():
            meeting = node
        node, bad = source, nans if nans.any() and meeting is None else mask

    then = meeting and because(FORMS.get(meeting.op, "makes_nan"), node=meeting)
    facts = {"result": array(node.value)[at], "index": at, "then": then}
    if not inputs:
        is_number = node.op == "constant" and not node.shape
        code = "bad_constant" if is_number else "bad_variable" if node.is_variable else "bad_data"
        return Origin(node, because(code, **facts))
    facts["ops"] = case.shown[node.id].op, node.op, meeting and meeting.op
    if lined_up:
        return Origin(node, because("bad_elements", operands=_operands(inputs, node, at), **facts))
    return Origin(node, because("bad_result", **facts))


def _is_elementwise(case: DiagnosisContext, node: WalkNode) -> bool:
    step = case.full.step_of.get(node.id)
    if step is None:
        return all(case.full[id].shape in (node.shape, ()) for id in node.inputs) and node.op != "matmul"
    return any(share.local is not None for share in case.full.steps[step].shares)


def _operands(inputs: list[WalkNode], node: WalkNode, at: Index) -> list[Any]:
    return [np.broadcast_to(array(x.value), node.shape)[at] for x in inputs]
