"""Comparisons with NumPy and with finite differences, shared by the tests of ops."""

import warnings
from contextlib import contextmanager
from unittest import mock

import numpy as np

import gradwalk as gw
from gradwalk.engine.transforms.jit import BACKEND_OF

TOLERANCE = {"float16": 2e-2, "float32": 2e-5, "float64": 1e-11}


def plain(x):
    return x.detach().numpy() if isinstance(x, gw.Tensor) else np.asarray(x)


def assert_same(results, expected):
    """The same shapes and dtypes, and values that differ by no more than rounding."""
    assert len(results) == len(expected)
    for result, wanted in zip(map(plain, results), map(np.asarray, expected), strict=True):
        assert (result.shape, result.dtype) == (wanted.shape, wanted.dtype)
        if wanted.dtype.kind == "f":
            tolerance = TOLERANCE[wanted.dtype.name]
            np.testing.assert_allclose(result, wanted, rtol=tolerance, atol=tolerance)
        else:
            np.testing.assert_array_equal(result, wanted)


def directions(arrays, seed):
    rng = np.random.default_rng(seed)
    return [np.asarray(rng.uniform(-1, 1, np.shape(array))) for array in arrays]


def moved(arrays, direction, step):
    """Each result keeps its array's order in memory."""
    return [np.add(x, step * move, out=np.empty_like(x)) for x, move in zip(arrays, direction, strict=True)]


def slope(f, arrays, direction, step=1e-6):
    """The central difference of `f` along `direction`."""
    return (f(*moved(arrays, direction, step)) - f(*moved(arrays, direction, -step))) / (2 * step)


def inner(left, right):
    return sum(np.sum(a * b) for a, b in zip(left, right, strict=True))


def assert_gradients_match(gradients, f, arrays):
    """Each gradient has its input's shape, and predicts how `f` changes as that input moves in a random direction."""
    moves = directions(arrays, seed=1)
    for position, (gradient, array) in enumerate(zip(gradients, arrays, strict=True)):
        assert (gradient.shape, gradient.dtype) == (array.shape, array.dtype)
        direction = [move * (other == position) for other, move in enumerate(moves)]
        np.testing.assert_allclose(np.sum(gradient * moves[position]), slope(f, arrays, direction), 1e-5, 1e-6)


@contextmanager
def quietly():
    """Samples stray outside their functions' domains on purpose, and NumPy warns of that."""
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        warnings.simplefilter("ignore", DeprecationWarning)
        yield


def without_compiler():
    """Let `gw.jit` trace as usual, but run the graph with NumPy. Compiling each sample would take minutes."""
    return mock.patch.dict(BACKEND_OF, cpu="numpy")
