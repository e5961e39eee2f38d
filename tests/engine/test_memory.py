import contextlib
import gc
import tracemalloc
import weakref

import numpy as np
import pytest
from helpers import variable

import gradwalk as gw


def chain(length):
    y = x = variable(1.0)
    for _ in range(length // 2):
        y = y * 1.00001 + 0.001
    y.backward()
    return x.grad.item()


def test_a_chain_of_100_000_ops_needs_no_recursion():
    assert chain(100_000) == pytest.approx(1.00001**50_000, rel=1e-9)


def peak_of(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_the_memory_of_a_chain_is_linear():
    assert peak_of(lambda: chain(8000)) < 5 * peak_of(lambda: chain(2000))


def test_a_cut_at_every_step_keeps_memory_linear():
    def gated(length):
        y = x = variable(1.0)
        for _ in range(length):
            y = np.where(y > 0, y, 0.0)
        y.backward()
        assert x.grad.item() == 1

    assert peak_of(lambda: gated(2000)) < 5 * peak_of(lambda: gated(500))


@pytest.mark.parametrize("recording", [contextlib.nullcontext, gw.record])
def test_memory_stays_flat_over_1000_steps_of_training(recording):
    """Every usual way of carrying something from one step to the next is here. The collector gets no turn."""
    rng = np.random.default_rng(0)
    x, labels = rng.normal(size=(32, 8)), rng.integers(0, 3, 32)
    w = variable(rng.normal(size=(8, 3)))
    state, average, hits, momentum = gw.tensor(np.zeros((32, 3))), 0.0, 0, 0.0
    used = {}
    gc.disable()
    tracemalloc.start()
    try:
        with recording():
            for step in range(1, 1001):
                state = np.tanh(x @ w + 0.5 * state.detach())
                loss = np.sum((state - np.eye(3)[labels]) ** 2)
                average = 0.9 * average + 0.1 * loss.detach()
                hits = hits + np.sum(np.argmax(state, axis=1) == labels)
                assert float(loss) > 0
                loss.backward()
                with gw.no_grad():
                    momentum = 0.9 * momentum + w.grad
                    w -= 0.001 * momentum
                w.grad = None
                if step in (200, 1000):
                    used[step] = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
        gc.enable()
    # One step's graph holds 10 kB, so a leak would be 8 MB. Python's own lists of spare tuples take up to 0.5 MB.
    assert used[1000] - used[200] < 800_000


def test_a_custom_rule_does_not_keep_earlier_passes_alive():
    saved = []

    def forward(x):
        slope = np.cos(x)
        saved.append(weakref.ref(slope))
        return np.sin(x), slope

    sine = gw.custom_vjp(np.sin)
    sine.defvjp(forward, lambda slope, g: (g * slope,))
    w = variable([0.3, 0.7])
    for _ in range(10):
        np.sum(sine(w)).backward()
    gc.collect()
    assert all(reference() is None for reference in saved[:-1])
    np.testing.assert_allclose(w.grad.numpy(), 10 * np.cos([0.3, 0.7]))
