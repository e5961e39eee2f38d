"""Tensors that live on the GPU, or in its simulator."""

import warnings

import numpy as np
import pytest
from helpers import finite_differences, next_line, variable
from op_samples.compare import assert_same

import gradwalk as gw

pytestmark = pytest.mark.filterwarnings("error::gradwalk.HostFallbackWarning")


def on_gpu(data, dtype=None):
    return gw.tensor(data, dtype, requires_grad=True, device="cuda")


def chain(x, w):
    return np.sum(np.tanh(x * w + 0.5) ** 2 * np.exp(-x * x) + np.log1p(x * x))


def valley(x, w):
    return np.sum(3 * (x[1:] - x[:-1] ** 2) ** 2 + (w[1:] - x[:-1]) ** 2)


def classifier(x, w):
    hidden = x @ w.T + w[:, 0]
    scores = np.where(hidden > 0, hidden, 0.0) @ w
    scores = scores - np.amax(scores, axis=1, keepdims=True)
    return np.mean(np.log(np.sum(np.exp(scores), axis=1)) - scores[np.arange(3), [1, 1, 0]])


def lookups(x, w):
    return np.sum(gw.index_add(x, 0, np.array([2, 2]), w[np.array([0, 0])]) ** 2) + np.min(x)


def edits(x, w):
    y = np.concatenate([x, w * x], 1)
    y[0, 1:3], y[np.array([2, 1, 2]), 0] = w[1], x[:, 1]
    y[y > 0.6] = w[0, 0]
    best = np.take_along_axis(y, np.argmax(y, 1, keepdims=True), 1)
    return np.sum(np.cumsum(y, 1) * best) / 9 + np.linalg.norm(np.stack([x, w]))


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float16, 3e-2), (np.float32, 1e-4), (np.float64, 1e-7)])
@pytest.mark.parametrize("f", [chain, valley, classifier, lookups, edits])
def test_whole_programs_stay_on_the_device(f, dtype, tolerance):
    x0, w0 = np.random.default_rng(0).normal(size=(2, 3, 2)).astype(dtype)
    expected = finite_differences(lambda x: f(x, w0.astype(float)), x0)
    x, w = on_gpu(x0), on_gpu(w0)
    f(x, w).backward()
    value, compiled = gw.jit(gw.value_and_grad(f))(x.detach(), w.detach())
    assert (value.device, float(value)) == ("cuda", pytest.approx(f(x0, w0), rel=tolerance))
    for gradient in x.grad, compiled:
        assert (gradient.device, gradient.dtype) == ("cuda", dtype)
        np.testing.assert_allclose(gradient.numpy(), expected, rtol=tolerance, atol=tolerance)


def test_to_is_differentiable_both_ways():
    x, scale, y = variable([1.0, 2.0]), variable(3.0), on_gpu([4.0, 5.0])
    (np.sum(x.to("cuda") ** 2 * scale) + np.sum(y.to("cpu") * x)).backward()
    assert [(t.grad.device, t.grad.tolist()) for t in (x, scale, y)] == [
        ("cpu", [10, 17]),
        ("cpu", 5),
        ("cuda", [1, 2]),
    ]


def test_training_on_the_device():
    w = on_gpu([4.0, -2.0], np.float32)
    for _ in range(2):
        np.sum((w - np.float32([1, 1])) ** 2).backward()
        np.sum(0 * w).backward()
        with gw.no_grad():
            w -= 0.25 * w.grad
        w.grad = None
    assert repr(w) == "tensor([1.75, 0.25], dtype=float32, device='cuda', requires_grad=True)"


def test_derivatives_of_functions_and_walks():
    x = gw.tensor([1.0, 2.0], device="cuda")
    assert gw.hessian(lambda x: np.sum(x**3))(x).tolist() == [[6, 0], [0, 12]]
    assert gw.jvp(lambda x: x * x, (x,), (x,))[1].tolist() == [2, 8]
    assert gw.grad(lambda x: np.sum(np.floor(x)))(x).device == "cuda"
    w = on_gpu([0.0, 2.0], np.float32)
    with gw.record():
        walk = gw.walk(np.sum(np.abs(w)[np.array([0, 1, 1])]))
    assert (walk.backend, walk.find("w").grad.tolist(), walk.findings[0].kind) == ("cuda", [0, 2], "kink")


def test_mixed_devices_are_refused_with_the_way_out():
    x, y = variable([1.0, 2.0]), on_gpu([1.0, 2.0])
    with pytest.raises(gw.GradwalkError, match=rf'line {next_line()}: add got tensors on both.*\.to\("cuda"\)'):
        x + y
    with pytest.raises(gw.GradwalkError, match="device, cuda, but this one has cpu"):
        y.grad = np.ones(2)


def test_an_op_with_no_kernel_runs_on_the_host_and_says_so():
    x = on_gpu([3.0, 1.0])
    with pytest.warns(gw.HostFallbackWarning, match=f"line {next_line()}: cumprod of float64 has no CUDA kernel"):
        total = np.cumprod(x)
    with warnings.catch_warnings(action="ignore"):
        np.sum(total).backward()
    assert (total.device, total.tolist(), x.grad.tolist()) == ("cuda", [3, 3], [2, 3])


@pytest.mark.parametrize(
    "shapes", [((5, 3), (3, 4)), ((3,), (3, 2)), ((2, 3), (3,)), ((3,), (3,)), ((2, 1, 1, 3), (2, 3, 1))]
)
def test_tiled_products(shapes):
    a, b = (np.random.default_rng(0).normal(size=shape) for shape in shapes)
    assert_same([gw.jit(np.matmul, "cuda")(a, b)], [a @ b])


def test_max_and_min_keep_nan_over_several_rounds():
    x = np.random.default_rng(0).normal(size=(2, 150, 2))
    x[0, 149, 1] = np.nan

    def f(x):
        return [np.max(x, 1), np.min(x, (0, 1), keepdims=True), np.max(x[1]), np.max(x[:1], 0)]

    assert_same(gw.jit(f, "cuda")(x), f(x))


def test_an_index_out_of_range_is_numpys_error():
    with pytest.raises(IndexError, match="out of bounds"):
        on_gpu([1.0, 2.0])[np.array([2])]
