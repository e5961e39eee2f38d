"""Seeded random programs agree with PyTorch in values, in gradients, and in which variables get None."""

import warnings

import numpy as np
import pytest

import gradwalk as gw

torch = pytest.importorskip("torch", reason="PyTorch is the reference here: pip install torch")


def both(step):
    return step, step


def write_row(x, y):
    x = x * 1
    x[0] = y[-1]
    return x


def scale_through_view(x, y):
    x = x + y
    column = x.T[1]
    column *= 2
    x[2] += y[0]
    return x + column


def write_under_mask(x, y):
    x = x * 1
    x[y > 0] = 0.5
    return x


# Each step takes two 3×3 float arrays and gives a third, in NumPy's spelling and in PyTorch's.
STEPS = [
    both(lambda x, y: x + y),
    both(lambda x, y: x * y[0]),
    both(lambda x, y: x - y[:, :1]),
    both(lambda x, y: x / (y * y + 1)),
    both(lambda x, y: x.T * 0.5),
    both(lambda x, y: x**0),
    both(lambda x, y: abs(x) ** 2),
    both(lambda x, y: x.detach() * y),
    both(lambda x, y: x.detach()),
    both(lambda x, y: x * (y > 0)),
    both(lambda x, y: x[[0, 2, 0]]),
    both(lambda x, y: x * x[y[0].argmax()]),
    both(lambda x, y: x[y.argmin(1)]),
    both(lambda x, y: x.cumsum(0) - y.mean(1)),
    both(lambda x, y: x.reshape(-1)[2:5] + y.T.contiguous()),
    both(write_row),
    both(scale_through_view),
    both(write_under_mask),
    (lambda x, y: np.tanh(x), lambda x, y: x.tanh()),
    (lambda x, y: np.floor(x + 0.37), lambda x, y: (x + 0.37).floor()),
    (lambda x, y: np.sign(x - 0.37) * y, lambda x, y: (x - 0.37).sign() * y),
    (lambda x, y: x.astype(np.float32), lambda x, y: x.float()),
    (lambda x, y: x.astype(np.float64), lambda x, y: x.double()),
    (lambda x, y: (x + 0.37).astype(int).astype(float), lambda x, y: (x + 0.37).long().double()),
    (lambda x, y: np.maximum(x, y), lambda x, y: torch.maximum(x, y)),
    (lambda x, y: np.where(x > 0.37, x, y), lambda x, y: torch.where(x > 0.37, x, y)),
    (lambda x, y: np.clip(x, -0.7, 0.7), lambda x, y: x.clamp(-0.7, 0.7)),
    (lambda x, y: x + np.max(y, 0), lambda x, y: x + y.amax(0)),
    (lambda x, y: np.sort(x, 0), lambda x, y: x.sort(dim=0, stable=True).values),
    (lambda x, y: np.concatenate([x[:1], y[1:]]), lambda x, y: torch.cat([x[:1], y[1:]])),
    (lambda x, y: x.astype(float) @ y, lambda x, y: x.double() @ y.double()),
    (lambda x, y: gw.softmax(x) * gw.relu(y), lambda x, y: x.softmax(-1) * y.relu()),
]


def run(seed, side, inputs):
    rng, pool = np.random.default_rng(seed), list(inputs)
    for _ in range(rng.integers(2, 12)):
        recent, any_earlier = pool[-rng.integers(1, 4)], pool[rng.integers(len(pool))]
        step = STEPS[rng.integers(len(STEPS))][side]
        pool.append(step(recent, any_earlier) if rng.random() < 0.7 else step(any_earlier, recent))
    return (pool[-1] * pool[-2]).sum(), pool


@pytest.mark.parametrize("first_seed", range(0, 400, 20))
@pytest.mark.parametrize(("backend", "count"), [("numpy", 20), ("numba", 2), ("cuda", 10)])
def test_random_programs(first_seed, backend, count):
    for seed in range(first_seed, first_seed + count):
        rng = np.random.default_rng(seed)
        arrays = [rng.normal(size=(3, 3)).astype(dtype) for dtype in (float, float, float, np.float32)]
        ours, theirs = ([library.tensor(x, requires_grad=True) for x in arrays] for library in (gw, torch))
        (loss, values), (their_loss, their_values) = run(seed, 0, ours), run(seed, 1, theirs)
        with warnings.catch_warnings(action="ignore", category=gw.GradientWarning), gw.backend(backend):
            loss.backward()
        assert loss.requires_grad == their_loss.requires_grad, seed
        if their_loss.requires_grad:
            their_loss.backward()

        assert [x.grad is None for x in ours] == [x.grad is None for x in theirs], seed
        pairs = [
            *zip(values, their_values, strict=True),
            *((a.grad, b.grad) for a, b in zip(ours, theirs, strict=True)),
        ]
        for found, expected in pairs:
            if found is not None:
                found, expected = found.detach().numpy(), expected.detach().numpy()
                assert found.dtype == expected.dtype, seed
                np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4, err_msg=f"seed {seed}")
