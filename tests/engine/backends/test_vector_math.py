"""Our own exp, log, tanh, sin, cos and pow, against NumPy's in a wider dtype."""

import numpy as np
import pytest
from op_samples.kernels import launches, source_of

import gradwalk as gw

NAMES = ["exp", "expm1", "log", "log1p", "tanh", "sin", "cos"]
SPECIAL = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0, 2.0, -2.0, 0.5, -0.5, 3.0, -3.0, 2.0**60, -(2.0**60)]

pytestmark = [
    pytest.mark.parametrize("dtype", [np.float32, np.float64]),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]


def samples(dtype, count=50_000):
    """Every magnitude, the whole range of exp, and the neighbourhoods of 0, 1 and multiples of π/2."""
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    sizes = np.exp(rng.uniform(np.log(float(info.smallest_subnormal)), np.log(float(info.max)), count))
    edge, normal = 1.1 * np.log(float(info.max)), rng.normal(size=count)
    quarter_turns = np.pi / 2 * rng.integers(1, 600_000_000, count)
    parts = [sizes * np.sign(normal), rng.uniform(-edge, edge, count), normal, 1 + normal / 100, quarter_turns]
    return np.concatenate([*parts, SPECIAL]).astype(dtype)


def assert_within_4_ulp(found, exact):
    rounded = exact.astype(found.dtype)
    plain = np.isfinite(rounded) & (exact != 0)
    np.testing.assert_array_equal(found[~plain], rounded[~plain])
    np.testing.assert_array_equal(np.signbit(found[exact == 0]), np.signbit(exact[exact == 0]))
    assert np.max(np.abs(found[plain] - exact[plain]) / np.spacing(np.abs(rounded[plain]))) <= 4


@pytest.mark.parametrize("name", NAMES)
def test_functions_of_one_number(name, dtype):
    x = samples(dtype)
    x = x[~(np.abs(x) > 1e9)] if name in ("sin", "cos") else x
    found, (kernel,) = launches(gw.jit(getattr(np, name)), x)
    assert f"({name}(x0))" in source_of(kernel)
    assert_within_4_ulp(found, getattr(np, name)(x.astype(np.longdouble)))


def test_a_huge_angle_is_still_right(dtype):
    x = np.resize(np.array([0.5, 1e22, -3e9, np.inf], dtype), 50_000)
    assert_within_4_ulp(gw.jit(lambda x: np.sin(x * 1))(x), np.sin(x.astype(np.longdouble)))
    value, gradient = gw.jit(gw.value_and_grad(lambda x: np.mean(np.sin(x))))(x[np.isfinite(x)])
    assert value == pytest.approx(np.mean(np.sin(x[:3])), rel=1e-4)
    np.testing.assert_allclose(gradient[:3] * gradient.size, np.cos(x[:3]), rtol=1e-5)


def test_powers(dtype):
    bases = np.abs(samples(dtype))
    reach = 1.05 * np.log(float(np.finfo(dtype).max))
    exponents = np.random.default_rng(1).uniform(-reach, reach, bases.size) / np.log(bases.astype(float))
    x, y = (
        np.append(a, grid).astype(dtype)
        for a, grid in zip((bases, exponents), np.meshgrid(SPECIAL, SPECIAL), strict=True)
    )
    assert_within_4_ulp(gw.jit(np.power)(x, y), np.power(x.astype(np.longdouble), y))
