"""Each reason, and how a node behind cuts gets one. The engine must act on the very verdict that is shown."""

import contextlib
import math

import numpy as np
import pytest
from helpers import variable

import gradwalk as gw


def without_grad(x):
    with gw.no_grad():
        return x * 2 + 1


ROUTES = {
    "live": (lambda x: x * 2, None),
    "live beside a cut": (lambda x: x[np.argmax(x)], None),
    "argmax": (lambda x: np.argmax(x * 2) + 1, "argmax"),
    "argmin": (np.argmin, "argmax"),
    "argsort": (np.argsort, "argmax"),
    "cast": (lambda x: x.astype(int).astype(float), "int_dtype"),
    "comparison": (lambda x: np.where(x > 1, 1.0, 0.0), "int_dtype"),
    "floor": (lambda x: np.floor(x * 2), "zero_tangent"),
    "sign": (np.sign, "zero_tangent"),
    "power 0": (lambda x: x**0, "zero_tangent"),
    "detach": (lambda x: x.detach() * 2, "detached"),
    "stop_gradient": (gw.stop_gradient, "detached"),
    "no_grad": (without_grad, "detached"),
    "item": (lambda x: x[0].item(), "escaped"),
    "math": (lambda x: math.sin(x[0]), "escaped"),
    "the nearest of two in a row": (lambda x: np.argmax(x.detach()), "detached"),
    "a zero that is cut further on": (lambda x: np.floor(x).astype(int), "int_dtype"),
    "a cut before a zero": (lambda x: np.floor(x.detach()), "detached"),
    "a zero wins over a cut beside it": (lambda x: np.argmax(x) + np.floor(x * 2 * 2), "zero_tangent"),
    "a composite's own cuts take no blame": (lambda x: np.argmax(gw.softmax(x)), "argmax"),
    "a list indexed by argmax": (lambda x: [1.0, 2.0][np.argmax(x)], "argmax"),
}


@pytest.mark.filterwarnings("ignore::gradwalk.GradientWarning")
@pytest.mark.parametrize("recording", [gw.record, contextlib.nullcontext])
@pytest.mark.parametrize("route", ROUTES)
def test_the_reason_and_the_gradient_agree(route, recording):
    f, reason = ROUTES[route]
    with recording():
        x = variable([0.5, 1.5])
        other = variable(3.0)
        loss = np.sum(other * f(x))
    loss.backward()
    node = gw.walk(loss).find("x")
    assert (node.reason, node.status) == (reason, "pruned" if reason else "live")
    assert bool(node.cuts) == bool(reason)
    if reason in (None, "zero_tangent"):
        assert node.grad.tolist() == x.grad.tolist()
        assert node.grad.any() == (reason is None)
    else:
        assert node.grad is x.grad is None


def test_constant_unused_and_an_integer_variable():
    with gw.record():
        x = variable(2.0)
        idle = variable(1.0)
        count = variable(3)
        data = gw.tensor(4.0)
        doubled = data * 2
        dropped = x + idle
        loss = x * doubled * count
    walk = gw.walk(loss)
    names = "x", "idle", "count", "data", "doubled", "dropped"
    assert [walk.find(name).reason for name in names] == [None, "unused", "int_dtype", "constant", "constant", "unused"]
    assert walk.find("dropped").value == dropped.item()
    assert "Make count a float" in walk.why("count")


def test_a_node_lists_every_cut_in_its_way():
    walk = gw.walk(lambda x, y: y * np.argmax(x * 2) + y * np.sum(x > 0), np.array([1.0, 2.0]), 1.0)
    assert [walk.find(id).op for id in walk.find("x").cuts] == ["greater", "argmax"]
    assert [node.op for node in walk.nodes if node.is_cut] == ["argmax", "greater"]


def test_the_dead_edges_of_a_live_node_are_marked():
    walk = gw.walk(lambda x: x[np.argmax(x)] * 2, np.array([1.0, 2.0]))
    kinds = {(walk.find(e.input).op, walk.find(e.user).op): e.kind for e in walk.graph.edges}
    assert kinds == {
        ("variable", "argmax"): "dead",
        ("variable", "index"): "live",
        ("argmax", "index"): "stop",
        ("index", "multiply"): "live",
        ("constant", "multiply"): "constant",
    }


def test_a_loss_that_is_itself_cut_has_a_walk_with_no_steps():
    walk = gw.walk(np.argmax, np.array([1.0, 2.0]))
    assert (walk.steps, [finding.kind for finding in walk.findings]) == ((), ["no_gradient"])


def test_cuts_on_one_line_remember_all_their_variables_without_a_tape():
    params = [variable(float(i)) for i in range(100)]
    live = variable(1.0)
    walk = gw.walk(live * sum(p.detach() for p in params))
    assert [node.reason for node in walk.graph.variables] == ["detached"] * 100 + [None]


def test_variables_that_went_out_of_scope_are_still_explained():
    def build():
        with gw.record():
            w, b = variable(1.0), variable(2.0)
            return w * math.sin(b)

    assert [finding.kind for finding in gw.walk(build()).findings] == ["escaped", "no_gradient"]
