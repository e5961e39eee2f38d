"""Vectors, tiles and threads change how fast a program runs, and not its results."""

import numpy as np
import pytest
from op_samples.compare import assert_same
from op_samples.kernels import assert_compiles_right, cut_small, instructions, launches, source_of
from scipy.special import erf

import gradwalk as gw
from gradwalk.engine.core.op import Elementwise


def random(*shape, dtype=np.float64):
    return np.random.default_rng(sum(shape)).normal(size=shape).astype(dtype)


def shifted(a, axis):
    a = np.moveaxis(a, axis, 0)
    return np.moveaxis(np.concatenate([a[1:] - a[:-1] / 2, a[:1]]), 0, axis)


def padded(a):
    b = np.pad(a, [(0, 0), (1, 1), (1, 1)])
    return b[:, 2:, 1:-1] * b[:, 1:-1, :-2] + b[:, :-2, 2:]


def overwritten(a, b, axis):
    a, part = a * 1, (slice(None),) * axis + (slice(None, None, 2),)
    a[part] = np.sin(b[part])
    return a


# Each makes an array of the same three axes from two of them, a square matrix and an axis.
STEPS = [
    lambda a, b, w, axis: np.tanh(a * b + w[0]),
    lambda a, b, w, axis: a - np.mean(b, axis, keepdims=True),
    lambda a, b, w, axis: gw.softmax(a, axis) + b,
    lambda a, b, w, axis: a / np.sqrt(np.mean(a * a, (axis, axis - 1), keepdims=True) + 1),
    lambda a, b, w, axis: np.tanh(a @ w),
    lambda a, b, w, axis: np.tanh(a @ w.T) - b,
    lambda a, b, w, axis: np.tanh(a @ b.mT / 9) @ a / 4,
    lambda a, b, w, axis: shifted(a, axis) * b,
    lambda a, b, w, axis: padded(np.tanh(a)),
    lambda a, b, w, axis: overwritten(a, b, axis),
    lambda a, b, w, axis: np.flip(a, axis) * np.min(b, axis, keepdims=True),
    lambda a, b, w, axis: np.sin(a.reshape(-1, len(w)) @ w[0]).reshape(*a.shape[:2], 1) * b,
    lambda a, b, w, axis: np.cumsum(a, axis) / 4 + np.moveaxis(b, axis, 0).reshape(a.shape),
    lambda a, b, w, axis: np.take_along_axis(a, np.argmax(b, axis, keepdims=True), axis) * b,
]


def check_tiles(seed):
    rng = np.random.default_rng(seed)
    shape = rng.choice([6, 12, 17, 40]), rng.choice([2, 5, 18]), rng.choice([2, 3, 10, 16, 37])
    chosen = [seed % len(STEPS), *rng.integers(len(STEPS), size=2)]
    axes, dtype = rng.integers(3, size=3).tolist(), np.float32 if seed % 3 == 0 else np.float64

    def f(a, b, w):
        for number, axis in zip(chosen, axes, strict=True):
            a, b = STEPS[number](a, b, w, axis), a
        return np.sum(np.sin(a) * b)

    arrays = [(rng.normal(size=x) / 2).astype(dtype) for x in (shape, shape, (shape[2], shape[2]))]
    with pytest.MonkeyPatch.context() as patch:
        cut_small(patch, count=1 + seed % 3, tile_bytes=rng.choice([300, 3000]))
        (run,) = assert_compiles_right(f, arrays, "cpu", argnums=(0, 1, 2))
    return max(stage.tiles for stage in run.stages)


@pytest.mark.parametrize("seed", range(len(STEPS)))
def test_random_programs_in_small_tiles(seed):
    assert check_tiles(seed) > 1


def test_threads_merge_their_reductions(monkeypatch):
    cut_small(monkeypatch)

    def f(x):
        y = x * 2
        return [y, np.sum(y), np.sum(y, 0), np.sum(y, 1), np.max(y, 0), np.min(y)]

    x = random(70, 50)
    x[69, 1] = np.nan
    results, (run,) = instructions(gw.jit(f), x)
    assert run.threads == 3
    assert_same(results, f(x))


def test_the_result_does_not_depend_on_which_thread_takes_a_tile():
    x, total = random(3000, 100, dtype=np.float32), gw.jit(lambda x: np.sum(np.tanh(x), 0))
    assert len({total(x).tobytes() for _ in range(50)}) == 1


def test_passes_over_rows_share_one_stage_and_need_memory_for_one_tile():
    def loss(x, w):
        return np.mean(gw.log_softmax(np.tanh(x @ w)) * x)

    x, w = random(20_000, 40), random(40, 40)
    gradient, (run,) = instructions(gw.jit(gw.grad(loss, 1)), x, w)
    assert [stage.tiles > 1 for stage in run.stages].count(True) == 1
    assert run.table.scratch < x.nbytes
    with gw.backend("numpy"):
        assert_same([gradient], [gw.grad(loss, 1)(x, w)])


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((2**24 + 1000,), 0), ((2**21, 2), 0), ((300_000, 40), 0), ((2, 300_000, 3), 1), ((2, 2**22), 1)],
)
def test_a_long_float32_sum_does_not_drift(shape, axis):
    total = gw.jit(lambda x: np.sum(x, axis))(np.full(shape, 0.1, np.float32))
    assert total.dtype == np.float32
    np.testing.assert_allclose(total, shape[axis] * float(np.float32(0.1)), rtol=2e-5)


def test_a_short_last_axis_leaves_the_lanes_to_a_long_one():
    def f(points, centre):
        return np.sum(np.exp(-np.sum((points - centre) ** 2, 1)) * np.tanh(points[:, 0]))

    points, centre = random(1000, 2, dtype=np.float32), random(2, dtype=np.float32)
    result, kernels = launches(gw.jit(f), points, centre)
    assert all("i0 = smaller(turn, stop - " in source_of(kernel) for kernel in kernels)
    np.testing.assert_allclose(result, f(points, centre), rtol=1e-4)


@pytest.mark.parametrize(
    ("expression", "function"),
    [
        ("{0} ** 2 % 3", lambda x: x**2 % 3),
        ("erf({0}) * 0.5 if not {0} < -1 else max({0}, -2)", lambda x: np.where(x < -1, np.maximum(x, -2), erf(x) / 2)),
        ("({0} > 0) * 2 + ({0} > 1)", lambda x: (x > 0) * 2.0 + (x > 1)),
    ],
)
def test_an_op_of_ones_own_may_use_any_expression(expression, function):
    op, x = Elementwise("own", function, kernel=expression), random(5, 21) * 2
    result, (kernel,) = launches(gw.jit(lambda x: np.sum(op(x) * np.exp(x), 0)), x)
    assert "# own" in source_of(kernel)
    assert_same([result], [np.sum(function(x) * np.exp(x), 0)])


def test_a_product_too_large_for_our_kernel_goes_to_blas(monkeypatch):
    monkeypatch.setattr("gradwalk.engine.backends.cpu.product.LARGEST_PRODUCT", 100)
    monkeypatch.setattr("gradwalk.engine.backends.cpu.product.LARGEST_BESIDE_BLAS", 100)
    arrays = [random(9, 8), random(7, 8)]
    steps = assert_compiles_right(lambda a, b: np.sum(np.tanh(a[1:] @ b.T)), arrays, "cpu", argnums=(0, 1))
    assert sum(type(step).__name__ == "NumPyCalls" for step in steps) == 3


def test_a_long_product_in_float32_does_not_drift():
    a, b = np.full((3, 10**6), 0.1, np.float32), np.full((10**6, 3), 0.1, np.float32)
    np.testing.assert_allclose(gw.jit(np.matmul)(a, b), np.full((3, 3), 10**4), 1e-4)


def test_a_backward_pass_leaves_its_products_to_the_blas_that_ran_the_forward_pass():
    a, b = random(90, 100), random(100, 110)
    with gw.backend("numba"):
        gradient, steps = instructions(gw.grad(lambda b: np.sum(np.tanh(a @ b))), b)
    np.testing.assert_allclose(gradient, a.T @ (1 - np.tanh(a @ b) ** 2), atol=1e-9)
    assert [node.op.name for step in steps if not hasattr(step, "stages") for node in step.outputs] == ["matmul"]
    assert all(step.threads == 1 for step in steps if hasattr(step, "stages"))
