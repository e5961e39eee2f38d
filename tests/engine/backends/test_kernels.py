"""Generated kernels agree with NumPy. The cuda ones run on a GPU if there is one, and in the simulator if not."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from op_samples.compare import assert_gradients_match, assert_same, quietly
from op_samples.kernels import every_expression, every_sum, launches, source_of

import gradwalk as gw
from gradwalk.engine.backends.compile_budget import MOST_COMPILED_LINES
from gradwalk.engine.core.op import PRIMITIVES

SPECIAL = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0, 0.3, -2.5, 3.0, 1e-30, 800.0, -800.0]
EITHER_ZERO = {"maximum", "minimum", "fmax", "fmin", "relu", "clip", "clip from above"}  # NumPy's choice varies by CPU.

each_device = pytest.mark.parametrize("device", ["cpu", "cuda"])


def random(*shape, dtype=np.float64):
    return np.random.default_rng(len(shape)).normal(size=shape).astype(dtype)


def fused_ops(launched):
    return {node.op.name for kernel in launched for node in kernel.body.loop.nodes}


@each_device
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_expression_on_special_values(device, dtype):
    x, y = (grid.ravel().astype(dtype) for grid in np.meshgrid(SPECIAL, SPECIAL))
    results, launched = launches(gw.jit(every_expression, device=device), x, y)
    assert len(launched) == 1
    assert fused_ops(launched) == {name for name, op in PRIMITIVES.items() if getattr(op, "kernel", None)}
    with quietly():
        expected = every_expression(x, y)
    for name, wanted in expected.items():
        found = results[name]
        assert found.dtype == wanted.dtype, name
        within = 16 * np.finfo(dtype).eps  # Near a root of gammaln, the libraries agree only in absolute terms.
        np.testing.assert_allclose(found, wanted, rtol=within, atol=within * (name == "gammaln"), err_msg=name)
        if name not in EITHER_ZERO:
            np.testing.assert_array_equal(np.signbit(found[wanted == 0]), np.signbit(wanted[wanted == 0]), name)


@each_device
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_broadcasting_and_partial_sums(device, dtype):
    arrays = random(4, 3, 2, dtype=dtype).T, random(4, dtype=dtype)[::-1], random(3, 1, dtype=dtype)
    results, launched = launches(gw.jit(every_sum, device=device), *arrays)
    assert sum(any(node.op.name == "multiply" for node in kernel.body.loop.nodes) for kernel in launched) == 1
    assert_same(results, every_sum(*arrays))


@each_device
def test_mixed_dtypes_and_python_numbers(device):
    def f(single, double, whole, small, mask, number):
        return [
            single * 0.1 + 2,
            single * number,
            single * (number * 2),
            single * gw.stop_gradient(number * double[0]),
            single * np.float64(0.1),
            single + double,
            single * whole,
            single * small,
            single * mask + True,
            whole / 2,
            np.sqrt(np.abs(whole)),
            np.where(mask, single, 1),
            np.where(mask, small, double),
            single == 0.1,
            single < double,
            whole > 0.5,
            np.logical_and(mask, single),
            np.maximum(single, whole),
            single**small,
            np.broadcast_to(number, 3) * single,
        ]

    single, whole = np.float32([0.1, -2, 3]), np.array([-3, 0, 2**40])
    arguments = single, random(3), whole, np.int8([-1, 0, 2]), np.array([True, False, True]), 0.7
    results, launched = launches(gw.jit(f, device=device), *arguments)
    assert {"multiply", "where", "equal", "power"} <= fused_ops(launched)
    assert_same(results, f(*arguments))


@each_device
def test_integers_are_compared_exactly(device):
    def f(large, small, unsigned):
        return [large == large[::-1], large > 2**60, large != 0, small < 300, small >= unsigned, unsigned > -1]

    arguments = np.array([2**60, 0, 2**60 + 1]), np.int8([-1, 44, 127]), np.uint8([255, 44, 0])
    results, launched = launches(gw.jit(f, device=device), *arguments)
    assert fused_ops(launched) == {"equal", "not_equal", "greater_equal"}
    assert_same(results, f(*arguments))


def test_what_no_kernel_takes_is_left_to_numpy():
    def f(half, signed, unsigned, empty):
        return [np.exp(half) * 2, np.sum(half), signed // 3 + 1, signed == unsigned, np.sum(empty * 2, 0)]

    arguments = random(3, dtype=np.float16), np.array([2**60]), np.uint64([2**60 + 1]), np.ones((0, 2))
    results, launched = launches(gw.jit(f), *arguments)
    assert launched == []
    assert_same(results, f(*arguments))


@each_device
def test_a_chain_and_its_gradient_are_one_kernel(device):
    def chain(x, w, b):
        return np.sum(np.tanh(x * w + b) ** 2 * np.exp(-x * x) + np.log1p(x * x))

    x, w, b = random(3, 10, dtype=np.float32)
    (value, gradients), launched = launches(gw.jit(gw.value_and_grad(chain, (0, 1, 2)), device=device), x, w, b)
    (loop,) = [kernel for kernel in launched if kernel.body.loop.shape]
    assert len(loop.body.outputs) == 4
    t, bell = np.tanh(x * w + b), np.exp(-x * x)
    inner = 2 * t * (1 - t * t) * bell
    expected = [chain(x, w, b), inner * w - 2 * x * t * t * bell + 2 * x / (1 + x * x), inner * x, inner]
    assert_same([value, *gradients], expected)


@pytest.mark.parametrize("backend", ["numba", "cuda"])
def test_backward_runs_on_the_chosen_backend(backend):
    x, b = gw.tensor(random(2, 3), requires_grad=True), gw.tensor(random(3), requires_grad=True)
    loss = np.sum(np.sin(x + b))
    with gw.backend(backend):
        _, launched = launches(loss.backward)
    assert {"cos", "sum"} <= fused_ops(launched)
    slope = np.cos(random(2, 3) + random(3))
    assert_same([x.grad, b.grad], [slope, slope.sum(0)])


def test_loops_and_numpy_calls_run_in_a_valid_order():
    def layers(x, w):
        hidden = np.tanh(x @ w + 1)
        centred = hidden - np.mean(hidden, 0)
        return np.sum(gw.softmax(centred[::-1] * hidden) ** 2) + np.sum(np.exp(w))

    arrays = [random(4, 3), random(3, 3)]
    gradients, launched = launches(gw.jit(gw.grad(layers, (0, 1)), device="cuda"), *arrays)
    assert len(launched) > 2
    assert_gradients_match(gradients, layers, arrays)


def wander(x):
    """Thousands of ops in no repeating order, so that no kernel could be used twice."""
    for choice in np.random.default_rng(0).integers(3, size=3000):
        x = np.sin(x) if choice == 0 else x + 0.5 if choice == 1 else x * 0.9
    return x


def test_a_long_graph_of_single_numbers_runs_from_a_table():
    result, (tape,) = launches(gw.jit(wander), np.array(1.0))
    assert type(tape).__name__ == "ScalarTape"
    assert len(source_of(tape).splitlines()) < 30
    assert_same([result], [wander(1.0)])


def test_a_long_graph_of_arrays_compiles_a_bounded_part():
    result, launched = launches(gw.jit(wander, device="cuda"), random(3))
    assert 0 < sum(len(kernel.body.loop.nodes) for kernel in launched) <= MOST_COMPILED_LINES < 3000
    assert_same([result], [wander(random(3))])


def test_a_long_graph_that_repeats_reuses_its_kernel():
    def iterate(x):
        for _ in range(3000):
            x = np.cos(x)
        return x

    result, launched = launches(gw.jit(iterate, device="cuda"), random(3))
    assert sum(len(kernel.body.loop.nodes) for kernel in launched) == 3000
    assert len({kernel.source for kernel in launched}) == 1
    assert_same([result], [np.full(3, 0.7390851332151607)])  # The fixed point of the cosine.


def test_real_cuda_kernels_compile_to_ptx():
    run = subprocess.run(
        [sys.executable, "-m", "op_samples.compile_to_ptx"],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"NUMBA_ENABLE_CUDASIM": "0"},
        capture_output=True,
        text=True,
    )
    if run.returncode == 77:
        pytest.skip("compiling to PTX needs a CUDA toolkit, or the cuda extra")
    assert run.returncode == 0, run.stderr
    compiled = json.loads(run.stdout)
    assert len(compiled["library"]) == 9
    for dtype in "float16", "float32", "float64":
        assert set(compiled[dtype]["kinds"]) == {"loop", "sum", "update", *compiled["library"]}
    # Outside a sum's final atomic add, the only float64 instructions are conversions and moves.
    assert compiled["float32"]["float64 arithmetic"] == compiled["float16"]["float64 arithmetic"] == []
    assert compiled["float64"]["float64 arithmetic"]
