"""Kinds of wrong gradient that people have reported in other engines, with the right values, on every backend."""

import numpy as np
import pytest
from helpers import BACKENDS

import gradwalk as gw

NAN, INF = np.nan, np.inf


def overwrite_after_squaring(x):
    y = x + 0.0
    total = np.sum(y**2)
    y[0] = 7.0
    return total + np.sum(y)


def scale_a_column(x, s):
    y = x.copy()
    y.T[1] *= s
    return np.sum(y)


def use_twice_twice(x):
    a = x * 3
    b = a**2 + a
    return np.sum(b * (a + 1))


def many_steps(x):
    for _ in range(2500):
        x = 0.001 + 1.0002 * x
    return x[0]


def half(x):
    return np.array(x, np.float16)


def single(x):
    return np.array(x, np.float32)


# For each report: the function, its arguments, and their gradients.
REPORTS = {
    "pytorch 1528, repeated index": (
        lambda x: x[[2, 0, 2, -1]] @ 10.0 ** np.arange(4),
        [[0.5, 1.5, 2.5]],
        [[10, 0, 1101]],
    ),
    "pytorch 1787, both broadcast": (
        lambda a, b: (a * b).sum(),
        [[[1], [2]], [[3, 4, 5]]],
        [[[12], [12]], [[3, 3, 3]]],
    ),
    "pytorch 43519, ties": (lambda x: x.max() - 3 * x.min(), [[4, 1, 4, 1, 2, 1]], [[0.5, -1, 0.5, -1, 0, -1]]),
    "pytorch 56734, tie": (lambda a, b: np.maximum(a, b).sum(), [[1, 2, 3], [3, 2, 1]], [[0, 0.5, 1], [1, 0.5, 0]]),
    "pytorch 7049, bounds": (lambda x: x.clip(-1, 2).sum(), [[-3, -1, 0.5, 2, 4]], [[0, 1, 1, 1, 0]]),
    "tinygrad 17404, zeros in a product": (
        lambda x: x.prod(1).sum(),
        [[[2, 5, 7], [4, 0, 5], [0, 6, 0]]],
        [[[35, 14, 10], [0, 20, 0], [0, 0, 0]]],
    ),
    "jax 14397, polynomial at 0": (lambda x: x ** np.arange(4) @ [5.0, -2, 4, 3], [0], [-2]),
    "chainer 194, negative base": (lambda x: (x**3 + x**2.0).sum(), [[-2, -0.5]], [[8, -0.25]]),
    "pytorch 2421, norm of 0": (
        lambda x: np.linalg.norm(x, axis=1).sum(),
        [[[0, 0], [5, -12]]],
        [[[0, 0], [5 / 13, -12 / 13]]],
    ),
    "pytorch 108618, hidden NaN": (lambda x: np.where(x > 0, np.log(x), -x).sum(), [[0, 4]], [[NAN, 0.25]]),
    "jax 6811, minus infinity": (
        lambda a, b: np.exp(np.logaddexp(a, b)).sum(),
        [[-INF, -INF], [0, -INF]],
        [[0, NAN], [1, NAN]],
    ),
    "jax 764, saturation": (lambda x: np.tanh(x).sum(), [single([-300, 0, 300])], [[0, 1, 0]]),
    "autograd 242, summed axes": (
        lambda x: np.einsum("ijk->j", x) @ [2.0, -3.0],
        [np.ones((3, 2, 2))],
        [[[[2, 2], [-3, -3]]] * 3],
    ),
    "pytorch 3303, matrix and vector": (
        lambda m, v: (m @ v).sum(),
        [[[1, 2, 3], [4, 5, 6]], [7, 8, 9]],
        [[[7, 8, 9]] * 2, [5, 7, 9]],
    ),
    "MyGrad 98, write after use": (overwrite_after_squaring, [[2, 3]], [[4, 7]]),
    "pytorch 3313, write through a view": (scale_a_column, [[[1, 2], [3, 4]], 5], [[[1, 5], [1, 5]], 6]),
    "pytorch 94086, mixed dtypes": (
        lambda a, b: ((a - b) ** 2).mean(),
        [single([1, 4]), [0.5, 6]],
        [[0.5, -2], [-0.5, 2]],
    ),
    "pytorch 193040, overflow in a rule": (np.arctan2, [half(2**-9), half(2**-9)], [256, -256]),
    "pytorch 15223, empty": (
        lambda x, nothing: (x[:, None] * nothing).sum() + x.sum(),
        [[1, 2, 3], np.zeros((3, 0))],
        [[1, 1, 1], np.zeros((3, 0))],
    ),
    "micrograd 2, reuse": (use_twice_twice, [[1, -2]], [[120, 255]]),
    "micrograd 90, depth": (many_steps, [[1]], [[1.0002**2500]]),
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("way", [*BACKENDS, "jit"])
@pytest.mark.parametrize("report", REPORTS)
def test_the_gradient_is_right(report, way):
    f, args, expected = REPORTS[report]
    args = [x if isinstance(x, np.ndarray) else np.array(x, float) for x in args]
    gradient = gw.grad(f, range(len(args)))
    with gw.backend("numpy" if way == "jit" else way):
        found = (gw.jit(gradient) if way == "jit" else gradient)(*args)
    for arg, got, want in zip(args, found, expected, strict=True):
        np.testing.assert_allclose(got, np.array(want, arg.dtype), rtol=1e-9, strict=True)


def test_mlx_610_reading_a_value_midway_leaves_the_graph_whole():
    def f(x):
        y = x + np.array([[1.0, 2.0], [3.0, 4.0]])
        assert (y > 0).tolist() == [[True, True]] * 2
        return np.sum(y**2)

    assert gw.grad(f)(np.array([1.0, -1.0])).tolist() == [12, 8]


def test_forwarddiff_83_an_inner_derivative_holds_the_outer_variable_fixed():
    def f(x):
        return x * gw.grad(lambda y: x**2 + y**2 + y)(x)  # x (2x + 1)

    assert gw.grad(f)(3.0) == gw.jit(gw.grad(f))(3.0) == gw.jvp(f, (3.0,), (1.0,))[1] == 13
