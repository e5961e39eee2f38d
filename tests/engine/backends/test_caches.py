"""One graph comes again with other masks, indices, constants, strides and aliasing, and every backend follows."""

import collections
import functools
import os
import subprocess
import sys
import threading
import types
from pathlib import Path

import numpy as np
import pytest
from helpers import finite_differences, variable
from op_samples.kernels import instructions

import gradwalk as gw
from gradwalk.engine.backends import auto
from gradwalk.engine.backends.keys import as_key
from gradwalk.engine.core.op import Op


def written(x, index, values):
    x = x * 1
    x[index] = values
    return x


def added(x, index, values):
    x = x * 1
    np.add.at(x, index, values)
    return x


# Each makes a 4×4 array from two others, and from the data `d` of one turn.
STEPS = [
    lambda x, y, d: written(x, d["cells"], y[0, 0]),
    lambda x, y, d: written(x, d["rows"], y[1]),
    lambda x, y, d: written(x, np.s_[:, d["rows"]], y[:, :1]),
    lambda x, y, d: written(x, (d["rows"], d["picks"][:, None]), y[:, :1]),
    lambda x, y, d: written(x, d["picks"], y),
    lambda x, y, d: written(x, d["cells"], 0.0) * y,
    lambda x, y, d: added(x, d["cells"], y[2, 2]),
    lambda x, y, d: added(x, d["rows"], y[3]),
    lambda x, y, d: added(x, d["picks"], y),
    lambda x, y, d: x[d["picks"]] * y,
    lambda x, y, d: np.where(d["cells"], x, y),
    lambda x, y, d: np.take_along_axis(x, np.argsort(y + d["array"], 1), 1),
    lambda x, y, d: np.tanh(x * d["number"] + y * d["array"]),
    lambda x, y, d: (x * x + 1) ** d["number"] - y,
    lambda x, y, d: (d["number"] ** 2 + 1) ** np.tanh(x) + y,
    lambda x, y, d: (x * x + 1) ** d["exponent"] + y ** d["count"],
    lambda x, y, d: np.roll(x, d["count"], 0) + y[d["count"]],
    lambda x, y, d: x * np.sum(y[d["count"] :], d["count"] % 2)[:1].sum(),
    lambda x, y, d: x.T @ y / 4,
    lambda x, y, d: np.reshape(np.ravel(x.T), (4, 4)) - np.max(y + d["array"], 0),
]
NEED_VALUES = [  # The forward pass of these has shapes that depend on values, so `jit` refuses them.
    lambda x, y, d: x + np.sum(y[d["rows"]], 0),
    lambda x, y, d: written(x, d["cells"], y[d["cells"]] * 2),
]
LAYOUTS = [np.ascontiguousarray, np.asfortranarray, lambda x: np.repeat(x, 2, 1)[::-1, ::2]]


def draw(rng):
    """Two arrays, which are now and then the same one, and the rest of one turn's data."""
    x, y, array = (LAYOUTS[rng.integers(3)](rng.normal(size=(4, 4))) for _ in range(3))
    data = {
        "cells": rng.random((4, 4)) < rng.random(),
        "rows": rng.random(4) < rng.random(),
        "picks": rng.integers(-4, 4, 4),
        "array": array,
        "number": rng.choice([0.0, 2.0, -1.5], p=[0.1, 0.8, 0.1]).item(),
        "exponent": np.array(rng.choice([1.5, 1.5 + 1e-9])),
        "count": rng.choice([0, 1, 2], p=[0.1, 0.1, 0.8]).item(),
    }
    return x, x if rng.random() < 0.3 else y, data


def program(seed, steps):
    """A loss of three steps. Any 22 seeds in a row try every step."""
    rng = np.random.default_rng(seed)
    chosen = [steps[seed % len(steps)], *(steps[i] for i in rng.integers(len(steps), size=2))]

    def loss(x, y, data):
        for step in chosen:
            x, y = step(x, y, data), x
        return np.sum(np.sin(x) * y)

    return loss


def by_backward(loss, backend):
    def gradient(x, y, data):
        first = variable(x)
        second = first if y is x else variable(y)
        with gw.backend(backend):
            loss(first, second, data).backward()
        return [np.zeros((4, 4)) if v.grad is None else v.grad.numpy() for v in (first, second)]

    return gradient


def check(seed, backend, turns=6):
    loss = program(seed, STEPS if backend == "jit" else STEPS + NEED_VALUES)
    if backend == "jit":
        ours, reference = gw.jit(gw.grad(loss, (0, 1))), gw.backend("numpy")(gw.grad(loss, (0, 1)))
    else:
        ours, reference = by_backward(loss, backend), by_backward(loss, "numpy")
    rng = np.random.default_rng(seed)
    for turn in range(turns):
        x, y, data = draw(rng)
        found, compiled = instructions(ours, x, y, data)
        assert compiled
        np.testing.assert_allclose(found, reference(x, y, data), 1e-11, 1e-12, err_msg=f"seed {seed}, turn {turn}")


@pytest.mark.parametrize("seed", range(22))
@pytest.mark.parametrize("backend", ["auto", "cuda", "jit"])
def test_one_graph_with_other_data(backend, seed, monkeypatch):
    monkeypatch.setattr(auto, "LARGE", 0.0)
    monkeypatch.setattr(auto, "PASSES", 1)
    check(seed, backend, turns=3 if backend == "cuda" else 5)


def with_bounds_checks(code):
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "PYTHONPATH": str(Path(__file__).parents[2])}
    setup = f"import runpy; globals().update(runpy.run_path({__file__!r}))\n"
    return subprocess.run([sys.executable, "-c", setup + code], env=environment, capture_output=True, text=True)


def test_some_of_them_with_bounds_checks():
    run = with_bounds_checks(
        "for seed in 0, 7: check(seed, 'numba', 3)\n"
        "with gw.backend('numba'): print(gw.grad(lambda x: np.sum(np.tanh(x @ x)))(np.zeros((2, 2))).tolist())"
    )
    assert run.stdout == "[[0.0, 0.0], [0.0, 0.0]]\n", run.stderr


def test_the_bounds_checks_see_a_read_beyond_an_array():
    run = with_bounds_checks(
        "from gradwalk.engine.backends.cpu import loops\n"
        "spell = loops.spell\n"
        "loops.spell = lambda position: spell(position.shifted(1))\n"
        "gw.jit(lambda x: x * x)(np.ones(9))"
    )
    assert "IndexError: a kernel reached beyond the end of an array" in run.stderr


def test_exponents_that_print_alike_are_told_apart():
    x = np.array([2.0, 3.0])
    with np.printoptions(precision=1), gw.backend("numba"):
        for power in 1.51, 1.52:
            found = gw.grad(lambda x, power=power: np.sum(x ** np.array(power)))(x)
            np.testing.assert_allclose(found, power * x ** (power - 1))


@pytest.mark.parametrize("backend", ["numba", "cuda"])
def test_a_rule_that_looks_at_values_is_not_compiled(backend):
    peak = Op("peak", np.max, (lambda g, out, x: g * np.eye(x.size)[int(np.argmax(x))],))
    for x in np.array([1.0, 2.0, 0.0]), np.array([3.0, 2.0, 0.0]):
        with gw.backend(backend):
            np.testing.assert_allclose(gw.grad(peak)(x), finite_differences(np.max, x))


def test_an_op_whose_shape_depends_on_values_never_reaches_a_kernel():
    distinct = Op("distinct", np.unique)
    with pytest.raises(gw.JitError, match="the shape of distinct depends on values"):
        gw.jit(lambda x: np.sum(distinct(x) * 2))(np.arange(4.0))


class Model:
    def __init__(self):
        self.scale, self.layers, self.traced = 2.0, [{"weights": np.ones(2)}], []
        self.itself = self

    def loss(self, x):
        self.traced.append(x)
        return np.sum(self.scale * self.layers[0]["weights"] * x)


@pytest.mark.parametrize("as_method", [False, True])
def test_jit_sees_a_change_inside_an_object(as_method):
    model, x = Model(), np.zeros(2)
    gradient = gw.jit(gw.grad(lambda x, given: (given if as_method else given.loss)(x)))
    seen = []
    for scale, weight in (2.0, 1), (2.0, 1), (3.0, 1), (3.0, 5):
        model.scale, model.layers[0]["weights"][1] = scale, weight
        seen.append(gradient(x, model.loss if as_method else model).tolist())
    assert seen == [[2, 2], [2, 2], [3, 3], [3, 15]]
    assert len(model.traced) == 3


def test_values_that_a_program_could_tell_apart_have_different_keys():
    long = np.zeros(2000)
    values = [1, 1.0, True, 0.0, -0.0, np.float32(1), (1,), [1], {1}, {1.0}, slice(1), slice(1, None), None, "1"]
    values += [np.zeros((2, 3)), np.zeros((3, 2)), np.zeros((2, 3), int), (long,), (np.eye(1, 2000, 1000)[0],)]
    assert len(set(map(as_key, values))) == len(values)
    assert as_key({"limit": (np.nan, long)}) == as_key({"limit": (np.nan, long.copy())})


def holders():
    """Arguments that each hold a scale of 2, with a way to read it and a way to make it 3."""

    class Config:
        scale = 2.0

    class Buffer:
        __slots__ = ("lock", "recent")

    buffer, module, weights, box = Buffer(), types.ModuleType("config"), np.array([2.0]), [2.0]
    buffer.recent, buffer.lock, module.scale = collections.deque([2.0]), threading.Lock(), 2.0
    Child = type("Child", (Config,), {})
    return [
        (Child(), lambda given: given.scale, lambda: setattr(Config, "scale", 3.0)),
        (Config, lambda given: given.scale, lambda: setattr(Config, "scale", 3.0)),
        (module, lambda given: given.scale, lambda: setattr(module, "scale", 3.0)),
        (buffer, lambda given: given.recent[-1], lambda: buffer.recent.append(3.0)),
        (functools.partial(np.sum, weights), lambda given: given(), lambda: weights.fill(3)),
        (lambda: box[-1], lambda given: given(), lambda: box.append(3.0)),
        (gw.grad(lambda x: x * box[-1]), lambda given: given(0.0), lambda: box.append(3.0)),
    ]


@pytest.mark.parametrize("number", range(7))
def test_jit_sees_a_change_in_any_fixed_argument(number):
    (holder, read, change), traced = holders()[number], []
    gradient = gw.jit(gw.grad(lambda x, given: traced.append(x) or x * read(given)))
    assert [gradient(1.0, holder), gradient(1.0, holder), len(traced)] == [2, 2, 1]
    change()
    assert gradient(1.0, holder) == 3
