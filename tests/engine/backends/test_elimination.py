"""Small matrices are solved in compiled code, and NumPy keeps the last word on singular ones."""

import numpy as np
import pytest
from op_samples.compare import assert_same
from op_samples.kernels import assert_compiles_right, cut_small, instructions

import gradwalk as gw


def everything(a, b):
    return [np.linalg.solve(a, b), np.linalg.inv(a.mT), np.linalg.det(a), *np.linalg.slogdet(a)]


@pytest.mark.parametrize(
    ("stack", "n", "k", "dtype"),
    [((), 1, 1, float), ((), 2, 3, np.float32), ((7,), 5, 1, float), ((2, 3), 12, 2, float)],
)
def test_random_matrices(stack, n, k, dtype, monkeypatch):
    cut_small(monkeypatch)
    rng, compiled = np.random.default_rng(n), gw.jit(everything)
    for _ in range(20):
        a, b = (rng.normal(size=(*stack, n, columns)).astype(dtype) for columns in (n, k))
        results, steps = instructions(compiled, a, b)
        assert len(steps) == 1
        for found, expected in zip(results, everything(a, b), strict=True):
            assert found.dtype == expected.dtype
            np.testing.assert_allclose(found, expected, 1e-5 if dtype is np.float32 else 1e-8)


def test_a_filter_is_one_compiled_call():
    def f(spread, readings):
        total = 0
        for reading in readings:
            step = np.linalg.solve(spread, reading)
            total = total + np.log(np.linalg.det(spread)) + np.linalg.slogdet(spread.T + 0.1)[1] + step @ reading
            spread = np.eye(3) + 0.3 * np.linalg.inv(spread) + np.outer(step, step) / 9
        return total

    arrays = [np.eye(3) + np.arange(9).reshape(3, 3) / 30, np.random.default_rng(0).normal(size=(12, 3))]
    assert len(assert_compiles_right(f, arrays, "cpu", (0, 1))) == 1


def test_a_matrix_that_is_its_own_right_hand_side():
    a = np.array([[0.0, 2], [3, 1]])
    assert_same([gw.jit(lambda a: np.linalg.solve(a, a))(a)], [np.eye(2)])


@pytest.mark.parametrize(
    "rows",
    [
        [[1, 2], [2, 4]],
        [[0, 0], [0, 0]],
        [[0.1, 0.3], [0.7, 2.1]],
        [[1, np.nan], [0, 1]],
        [[1, np.inf], [0, 1]],
        [[1e200, 0], [0, 1e200]],
        [[1e-200, 0], [0, 1e-200]],
        [[1, 1], [1e-30, 2e-30]],
    ],
)
def test_awkward_matrices_give_what_numpy_does(rows):
    def f(a):
        return [np.linalg.det(a * 2), *np.linalg.slogdet(a), a[1:], np.sum(a)]

    a = np.array([np.eye(2), rows])
    with np.errstate(all="ignore"):
        expected = f(a)
    results = gw.jit(f)(a)
    for found, wanted in zip(results, expected, strict=True):
        np.testing.assert_allclose(found, wanted, 1e-12, strict=True)
    assert not np.shares_memory(results[3], a)


def test_a_singular_matrix_has_cofactors_but_no_inverse():
    a = np.array([[1.0, 2], [2, 4]])
    np.testing.assert_allclose(gw.jit(gw.grad(np.linalg.det))(a), [[4, -2], [-2, 1]])
    with pytest.raises(np.linalg.LinAlgError, match="Singular"):
        gw.jit(np.linalg.inv)(a)


def test_an_update_is_not_made_twice_when_numpy_takes_over():
    def f(x, a):
        y = np.tanh(x)
        order = np.argsort(np.cos(x) + np.sum(y[:2].copy()))  # NumPy sorts, so `y` comes from an earlier call.
        np.add.at(y, order[:3], 1.0)
        return y, np.linalg.det(a * np.sum(y))

    arrays = np.linspace(0, 1, 2000), np.zeros((2, 2))
    assert_same(list(gw.jit(f)(*arrays)), list(f(*arrays)))
