import math
import warnings

import numpy as np
import pytest
from helpers import finite_differences, variable

import gradwalk as gw


def layer(params, x):
    return np.mean(np.tanh(x @ params["w"] + params["b"]) ** 2)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_compiled_gradient_agrees_with_finite_differences(device):
    rng = np.random.default_rng(0)
    params, x = {"w": rng.normal(size=(3, 2)), "b": rng.normal(size=2)}, rng.normal(size=(4, 3))
    value, gradient = gw.jit(gw.value_and_grad(layer), device)(params, x)
    assert value == pytest.approx(layer(params, x))
    for name, start in params.items():
        expected = finite_differences(lambda moved, name=name: layer(params | {name: moved}, x), start)
        np.testing.assert_allclose(gradient[name], expected, atol=1e-8)


def test_it_traces_once_for_each_set_of_shapes_dtypes_and_fixed_arguments():
    traces = []

    @gw.jit
    def scaled(x, rate, times=1):
        traces.append(x.shape)
        return x * (rate / 2) * times

    assert scaled(np.ones(2), 4.0).tolist() == [2, 2]
    assert scaled(np.full(2, 3.0), 2.0).tolist() == [3, 3]
    assert len(traces) == 1
    assert scaled(np.ones(2, np.float32), 4.0).dtype == np.float32
    assert scaled(np.ones(3), 4.0, times=2).tolist() == [4, 4, 4]
    assert len(traces) == 3


def test_results_share_memory_with_nothing():
    x = np.arange(4.0)
    function = gw.jit(lambda x: (x, x[1:], (y := x * 2), y, y.reshape(2, 2), np.ones(2)))
    arrays = [x, *function(x), *function(x)]
    assert not any(np.shares_memory(a, b) for i, a in enumerate(arrays) for b in arrays[:i])
    assert all(array.flags.writeable for array in arrays)


def test_an_update_that_the_caller_cannot_see_warns():
    def step(params):
        params["w"] -= 1
        return np.sum(params["w"])

    params = {"w": np.ones(2)}
    with pytest.warns(UserWarning, match=f"line {step.__code__.co_firstlineno + 1}: .*Return the new value"):
        assert gw.jit(step)(params) == 0
    with warnings.catch_warnings(action="error"):
        assert gw.jit(lambda params: (step(params), params))(params)[1]["w"].tolist() == [0, 0]
    assert params["w"].tolist() == [1, 1]


def test_a_captured_array_is_frozen():
    scale = np.array([2.0, 3.0])
    function = gw.jit(lambda x: x * scale)
    function(np.ones(2))
    scale[:] = 0
    assert function(np.ones(2)).tolist() == [2, 3]


def test_differentiating_a_compiled_function_keeps_the_gradient():
    cube, x = gw.jit(lambda x: x**3), variable(2.0)
    cube(x).backward()
    assert gw.grad(cube)(2.0) == x.grad.item() == gw.jit(gw.grad(cube))(2.0) == 12
    with gw.no_grad():
        assert type(cube(x)) is np.float64


W = variable([1.0, 2.0])


@pytest.mark.parametrize(
    ("f", "words"),
    [
        (lambda x: x if x[0] > 0 else -x, "np.where"),
        (lambda x: x[x > 0], "mask"),
        (lambda x: math.sin(x[0]), "math"),
        (lambda x: np.array([x[0], x[1]]), "needs a value"),
        (lambda x: x * W, "as an argument"),
        (lambda x: x * W.detach(), "as an argument"),
        (lambda x: x * W.numpy(), "as an argument"),
        (lambda x: np.sum(x).backward(), "gw.grad"),
    ],
)
def test_what_cannot_be_compiled_names_the_line_and_the_way_out(f, words):
    with pytest.raises(gw.JitError, match=f"line {f.__code__.co_firstlineno}: .*{words}"):
        gw.jit(f)(np.ones(2))


def test_a_tensor_that_leaks_out_of_a_trace_is_refused():
    leaked = []
    gw.jit(lambda x: leaked.append(x * 2))(1.0)
    with pytest.raises(gw.JitError, match="has no value"):
        leaked[0] + 1
