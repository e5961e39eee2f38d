"""Random indices, writes, joins and products give what NumPy gives."""

import itertools

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from op_samples.compare import assert_same
from op_samples.kernels import assert_compiles_right, instructions

import gradwalk as gw

pytestmark = pytest.mark.filterwarnings("error::gradwalk.HostFallbackWarning")


def seeds(uncompiled, cpu, cuda):
    counts = {"uncompiled": uncompiled, "cpu": cpu, "cuda": cuda}
    return pytest.mark.parametrize(("way", "seed"), [(way, seed) for way in counts for seed in range(counts[way])])


def random_index(rng, shape):
    """Slices, integers, new axes, and arrays that count evenly or do not."""
    common, parts = tuple(rng.integers(1, 4, rng.integers(1, 3))), []
    for size in shape:
        own = tuple(n if rng.random() < 0.7 else 1 for n in common)[rng.integers(len(common)) :]
        even = sum(grid * rng.integers(-1, 2) for grid in np.indices(own, sparse=True))
        start = int(rng.integers(size))
        choices = [slice(None), slice(start, None), slice(start, None, rng.choice([-2, -1, 2]).item()), start - size]
        choices += [(even - even.min()) % size, rng.integers(-size, size, own)]
        parts.append(choices[rng.integers(len(choices))])
    if rng.random() < 0.4:
        first = rng.integers(len(parts))
        parts[first : first + rng.integers(3)] = [...]
    if rng.random() < 0.3:
        parts.insert(rng.integers(len(parts) + 1), None)
    return tuple(parts)


def check_indexing(seed, way):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(2, *rng.integers(2, 6, 3)))
    indices = [random_index(rng, x.shape) for _ in range(3)]
    arrays = [part for index in indices for part in index if isinstance(part, np.ndarray)]

    def f(x, y, *given):
        supply = iter(given or arrays)
        read, write, add = (tuple(next(supply) if isinstance(x, np.ndarray) else x for x in index) for index in indices)
        z = np.sin(x.T).T if seed % 2 else x * y
        picked = z[read] * 2
        z[write] = np.tanh(y[write]) * np.sum(picked)
        np.add.at(z, add, x[add] ** 2)
        joined = np.concatenate([z, y, z[::-1]], seed % 3)
        return np.sum(np.cos(picked)) + np.sum(joined * np.linspace(0, 1, joined.size).reshape(joined.shape))

    traced = arrays if seed % 4 == 0 else []
    assert_compiles_right(f, [x, y, *traced], way, argnums=(0, 1))


@seeds(150, 16, 30)
def test_random_indices(way, seed):
    check_indexing(seed, way)


def check_product(seed, way):
    rng = np.random.default_rng(seed)
    m, k, n = rng.choice([1, 2, 3, 5] if way == "cuda" else [1, 2, 7, 16, 19, 50, 300], 3, replace=way == "cuda")
    stacks = [[], [], [], [2], [2, 1], [1, 2]]
    shapes = [[*stacks[rng.integers(6)], *matrix] if rng.random() < 0.85 else [k] for matrix in ([m, k], [k, n])]
    layouts = rng.integers(4, size=2)
    dtypes = [(np.float64, np.float64), (np.float32, np.float32), (np.float64, np.float32)][seed % 3]

    def laid_out(x, layout):
        return [x, x.T, x[..., ::-1], x[..., 1::2]][layout]

    def stored(shape, layout):
        return [shape, shape[::-1], shape, [*shape[:-1], 2 * shape[-1]]][layout]

    def f(a, b):
        return np.sum(np.sin(laid_out(a, layouts[0]) @ np.tanh(laid_out(b, layouts[1]))))

    arrays = [rng.normal(size=stored(*x)).astype(dtype) / 4 for *x, dtype in zip(shapes, layouts, dtypes, strict=True)]
    assert_compiles_right(f, arrays, way, argnums=(0, 1))


@seeds(100, 18, 12)
def test_random_products(way, seed):
    check_product(seed, way)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_argmax_takes_the_first_of_a_tie_and_any_nan(device, dtype):
    x = np.array([[1, 3, 3, -0.0], [np.inf, np.nan, 2, np.nan], [-np.inf] * 4, [0.0, -0.0, 0, -1]], dtype)

    def f(x):
        pairs = itertools.product([np.argmax, np.argmin], [None, 0, -1])
        return [*(function(x, axis) for function, axis in pairs), np.argmax(x.T[:1], 0, keepdims=True)]

    results, steps = instructions(gw.jit(f, device), x)
    assert device == "cuda" or len(steps) == 1
    assert_same(results, f(x))


@pytest.mark.parametrize("way", ["cpu", "cuda"])
def test_running_sums_norms_windows_diagonals_and_masks(way):
    def f(x, long):
        y = np.cumsum(x.T, 0).T * np.linalg.norm(x, axis=1, keepdims=True) + np.std(x)
        y[y > 1] = x[0, 0]
        y[np.array([True, False, True])] = x[1] ** 2
        windows = sliding_window_view(y, (2, 2))[:, ::2] * np.diagonal(y, 1)[:2]
        return np.sum(np.sin(windows)) + np.sum(np.sin(np.cumsum(long, 1)))

    rng = np.random.default_rng(0)
    arrays = [rng.normal(size=(3, 4)), rng.normal(size=(1, 70, 2)) / 9]
    assert_compiles_right(f, arrays, way, argnums=(0, 1))


@pytest.mark.parametrize("index", [[0, 5], [-6, 0]])
def test_an_index_out_of_range_is_numpys_error_and_harms_nothing(index):
    def write(x, at):
        y = x * 2
        y[:, at] = 1.0
        return y

    for f in lambda x, at: np.tanh(x)[:, at] * 2, write:
        compiled, x = gw.jit(f), np.ones((2, 5))
        with pytest.raises(IndexError, match="is out of bounds for axis 1 with size 5"):
            compiled(x, np.array(index))
        assert_same([compiled(x, np.array([4, -5]))], [f(x, np.array([4, -5]))])
    with pytest.raises(IndexError, match="out of bounds"):
        gw.jit(lambda x: x[np.array(index)] * 2)(np.ones(5))


def test_a_convolution_with_pooling_is_one_compiled_call():
    def f(images, filters):
        hidden = gw.relu(gw.conv2d(images, filters, padding=1, groups=2))
        return np.sum(gw.conv2d(gw.max_pool2d(hidden, 3, 2, 1), filters[:, :1].repeat(4, 1), stride=2) ** 2)

    rng = np.random.default_rng(0)
    arrays = [rng.normal(size=(2, 4, 9, 10)), rng.normal(size=(4, 2, 3, 3))]
    assert len(assert_compiles_right(f, arrays, "cpu", argnums=(0, 1))) == 1


@pytest.mark.parametrize("orders", ["FC", "CF"])
def test_an_argument_in_fortran_order(orders):
    def f(w, table, cube):
        return [table @ w, np.sum(table**2, 0), table, np.cumsum(table[::-1], 0), np.sort(cube)[2], cube[3].T * 2]

    rng, compiled = np.random.default_rng(0), gw.jit(f)
    for order in orders:
        arrays = [np.asarray(rng.normal(size=shape), order=order) for shape in (50, (300, 50), (30, 20, 21))]
        results = compiled(*arrays)
        for found, expected in zip(results, f(*arrays), strict=True):
            np.testing.assert_allclose(found, expected, atol=1e-11, strict=True)
        assert not np.shares_memory(results[2], arrays[1])


@pytest.mark.parametrize("way", ["jit", "backward"])
def test_a_table_in_fortran_order_is_not_copied(way):
    table, w = np.random.default_rng(0).normal(size=(100, 3000)).T, np.linspace(0, 1, 100)
    compiled = gw.grad(lambda w, table: np.sum((table @ w) ** 2))
    compiled = gw.jit(compiled) if way == "jit" else compiled
    with gw.backend("numba"):
        gradient, steps = instructions(compiled, w, table)
    np.testing.assert_allclose(gradient, 2 * table.T @ (table @ w))
    shapes = [x.shape for step in steps for x in step.inputs]
    assert table.T.shape in shapes and table.shape not in shapes
