"""The compiler's passes: what they remove and fuse, and that random programs of views and reductions stay right."""

import numpy as np
import pytest
from op_samples.compare import assert_gradients_match, assert_same
from op_samples.kernels import cut_small, instructions, launches, routines, stages

import gradwalk as gw


def random(*shape, dtype=np.float64):
    return np.random.default_rng(sum(shape)).normal(size=shape).astype(dtype)


def ops_of(kernels):
    return [statement.node.op.name for kernel in kernels for statement in kernel.body.statements]


def test_common_subexpressions_and_dead_code_go():
    def f(x):
        np.log(x)
        return (np.exp(x) * 1) * np.exp(x) * (gw.tensor(2.0) + 1)

    result, kernels = launches(gw.jit(f), random(5))
    assert ops_of(kernels) == ["exp", "multiply", "multiply"]
    assert_same([result], [3 * np.exp(2 * random(5))])


def test_numbers_that_only_look_alike_are_kept_apart():
    x = np.float32([1, -1])

    def f(x):
        return [1 / (x * 0.0), 1 / (x * -0.0), x * 0.1, x * np.float64(0.1), x * np.float64(1)]

    with np.errstate(divide="ignore"):
        assert_same(gw.jit(f)(x), f(x))


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_stencils_gradient_is_one_loop_with_no_temporaries(device):
    def valley(x):
        return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)

    gradient, (loop,) = launches(gw.jit(gw.grad(valley), device), random(9))
    assert len(loop.body.inputs) == len(loop.body.outputs) == 1
    assert_gradients_match([gradient], valley, [random(9)])


def test_a_small_network_is_one_compiled_call():
    def loss(w, v, x):
        scores = np.tanh(x @ w.T) @ v
        return np.mean(gw.softmax(scores.reshape(2, 3)) ** 2) + x[0] @ w[1] + np.sum(v @ w)

    arrays = [random(4, 2), random(4), random(6, 2)]
    gradients, steps = instructions(gw.jit(gw.grad(loss, (0, 1, 2))), *arrays)
    assert [type(step).__name__ for step in steps] == ["NativeRun"]
    assert_gradients_match(gradients, loss, arrays)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_interpreter_keeps_dtypes_and_reads_from_arrays(dtype):
    def f(x, rate):
        y, steps = x[0] * 1, []
        for i in range(200):
            y = np.where(y > 0.5, y * rate, np.tanh(y + x[i % 3])) + x[1:2] / 7
            steps.append(y > 0)
        return [y, steps[-1], np.sum(y)]

    results, steps = instructions(gw.jit(f), random(3, dtype=dtype), 0.3)
    assert "ScalarTape" in [type(routine).__name__ for routine in routines(steps)]
    assert_same(results, f(random(3, dtype=dtype), 0.3))


def random_program(seed):
    """Slices, transposes, reshapes, broadcasts and reductions, each applied to any earlier result."""

    def f(x, y):
        rng, values = np.random.default_rng(seed), [x, y]
        for _ in range(10):
            a, b = (values[i] for i in rng.integers(max(len(values) - 4, 0), len(values), 2))
            axis, step = int(rng.integers(a.ndim)), int(rng.choice([1, 1, 2, -1]))
            cut = (slice(None),) * axis + (slice(int(rng.integers(a.shape[axis])), None, step),)
            common = tuple(slice(min(m, n)) for m, n in zip(a.shape, b.shape, strict=True))
            choices = [
                lambda: a[cut],  # noqa: B023
                lambda: np.tanh(a[..., -1, None] * a[None, 0]),  # noqa: B023
                lambda: np.moveaxis(a, axis, 0),  # noqa: B023
                lambda: a.reshape(a.shape[::-1]),  # noqa: B023
                lambda: a[common] * np.tanh(b[common]),  # noqa: B023
                lambda: a - np.max(a / 2, axis, keepdims=True),  # noqa: B023
                lambda: np.sin(np.sum(a, axis, keepdims=True)) + a,  # noqa: B023
            ]
            values.append(choices[rng.integers(len(choices))]())
        return sum(np.sum(value**2) / (i + 1) for i, value in enumerate(values[2:]))

    return f


@pytest.mark.parametrize(
    ("device", "seed"), [*(("cuda", seed) for seed in range(60)), *(("cpu", seed) for seed in range(6))]
)
def test_random_programs_of_views_and_reductions(device, seed):
    f, arrays = random_program(seed), [random(4, 3, 2), random(2, 3, 3)]
    value, gradients = gw.jit(gw.value_and_grad(f, (0, 1)), device)(*arrays)
    assert value == pytest.approx(f(*arrays))
    assert_same(gradients, gw.grad(f, (0, 1))(*arrays))
    assert_gradients_match(gradients, f, arrays)


@pytest.mark.parametrize("count", [1, 3])
def test_the_edges_of_a_long_stencil_are_right_however_threads_split_it(monkeypatch, count):
    cut_small(monkeypatch, count)

    def f(x, image):
        return np.sum(x[70:] * x[:-70] ** 2) + np.sum(x[3:-1]) + np.sum((image[1:, 2:] - image[:-1, :-2]) ** 3)

    arrays = [random(200), random(4, 90)]
    gradients, found = stages(gw.jit(gw.grad(f, (0, 1))), *arrays)
    assert any(stage.tiles > 1 for stage in found)
    assert_gradients_match(gradients, f, arrays)
