"""A Python loop compiles as a loop again, also where its turns differ."""

from unittest import mock

import numpy as np
import pytest
from op_samples.compare import assert_gradients_match, assert_same
from op_samples.kernels import assert_compiles_right, instructions, routines, source_of, stages

import gradwalk as gw
from gradwalk.engine.backends import lowering, rerolling


def random(*shape):
    return np.random.default_rng(sum(shape)).normal(size=shape) / 2


def written(array, index, values):
    array = array * 1 if isinstance(array, np.ndarray) else array
    array[index] = values
    return array


# Each takes the state, a 3×4 array, and gives the next. `d` holds the arguments and what the loop collects.
STEPS = [
    lambda h, t, d: np.tanh(h @ d["w"] + d["xs"][t]),
    lambda h, t, d: np.sin(h) * 0.9 + 0.01 * t,
    lambda h, t, d: h * 0.95**t + d["xs"][-1 - t, ::-1],
    lambda h, t, d: h + 0.1 * np.cos(h) if t % 3 else h * d["w"][0],
    lambda h, t, d: np.tanh(h) if t == 5 else h - 0.1 * h * d["w"][t % 4],
    lambda h, t, d: np.tanh(np.concatenate([h[:, 2:], d["xs"][t, :, :2]], 1) @ d["w"].T),
    lambda h, t, d: h - np.mean(h, t % 2, keepdims=True) + np.max(h) / 4,
    lambda h, t, d: (h * h + 1) ** (t % 3 / 4) - 1 + h / 2,
    lambda h, t, d: np.tanh(h + d["w"][d["tokens"][t]]),
    lambda h, t, d: np.tanh(h + d["w"][np.array([t % 4, t * t % 4, 3])] * np.full(4, t / 10)),
    lambda h, t, d: written(h * 0.9, np.s_[t % 3, 1:], h[0, :3] * d["w"][1, 1:]),
    lambda h, t, d: d["kept"].append(h) or h * 0.9 + d["kept"][t // 2] / 10,
    lambda h, t, d: d.update(log=written(d["log"], t, h)) or np.tanh(d["log"][max(t - 1, 0)] + d["log"][t]),
    lambda h, t, d: d.update(loss=d["loss"] + np.sum(h[:, t % 4] ** 2) / (t + 1)) or h,
    lambda h, t, d: np.where(h > 0, h, 0.1 * h).T.reshape(3, 4) + d["xs"][:, 0, 0][t],
    lambda h, t, d: h * np.tanh(np.sum(d["xs"][: t % 2 + 1], 0)) + h[::-1] / 2,
]


def random_loop(seed, turns):
    """A loop of three steps. Any 16 seeds in a row try every step."""
    rng = np.random.default_rng(seed)
    chosen = [STEPS[seed % len(STEPS)], *(STEPS[i] for i in rng.integers(len(STEPS), size=2))]

    def loss(h, w, xs, tokens):
        data = {"w": w, "xs": xs, "tokens": tokens, "kept": [h], "log": np.zeros_like(xs), "loss": 0.0}
        for t in range(turns):
            for step in chosen:
                h = step(h, t, data)
        return np.sum(h**2) + data["loss"] + np.mean(np.stack(data["kept"]) ** 2) + np.sum(np.sin(data["log"]))

    return loss, [random(3, 4), random(4, 4), random(turns, 3, 4), rng.integers(-4, 4, (turns, 3))]


def check_loop(seed, way, turns):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rerolling, "SHORTEST_LOOP", 12)
        patch.setattr(lowering, "CHEAP_TO_COPY", 0 if seed % 3 else 512)
        assert_compiles_right(*random_loop(seed, turns), way, argnums=(0, 1, 2))


@pytest.mark.parametrize(
    ("way", "seed"),
    [*(("uncompiled", seed) for seed in range(64)), *((way, seed) for way in ("cpu", "cuda") for seed in range(16))],
)
def test_random_loops_whose_turns_differ(way, seed):
    check_loop(seed, way, turns=7 if way == "cuda" else 13)


def rnn(w, u, xs):
    h, loss = np.tanh(xs[0] @ u), 0.0
    for t, x in enumerate(xs[1:]):
        h = np.tanh(h @ w + x @ u + x[:, :1] * (0.5 + 0.001 * t))
        loss = loss + np.sum(h * h)
    return loss


def test_a_longer_loop_needs_no_more_kernels_and_is_still_one_call():
    sources = []
    for turns in 30, 300:
        arrays = [random(5, 5), random(3, 5), random(turns, 2, 3)]
        gradients, steps = instructions(gw.jit(gw.grad(rnn, (0, 1, 2))), *arrays)
        assert len(steps) == 1
        assert len(set(routines(steps))) < 60
        sources.append({source_of(routine) for routine in routines(steps)})
        assert_gradients_match(gradients[:1], lambda w: rnn(w, *arrays[1:]), arrays[:1])  # noqa: B023
    assert len(sources[1]) <= len(sources[0]) + 1


def test_loops_inside_loops_share_their_kernels():
    def relax(x):
        for outer in range(12):
            for _ in range(30):
                x = x - 0.01 * np.sin(x)
            x = np.tanh(x + outer / 100) / np.sqrt(np.sum(x * x))
        return np.sum(x**3)

    gradient, steps = instructions(gw.jit(gw.grad(relax)), random(5))
    assert len(steps) == 1 and len({source_of(routine) for routine in routines(steps)}) < 30
    assert_gradients_match([gradient], relax, [random(5)])


@pytest.mark.parametrize("backend", ["numba", "cuda"])
def test_the_backward_pass_of_a_recorded_loop(backend):
    arrays = [random(3, 3), random(2, 3), random(15, 2, 2)]
    with gw.backend(backend):
        assert_gradients_match(gw.grad(rnn, (0, 1, 2))(*arrays), rnn, arrays)


def test_filling_a_buffer_turn_by_turn_never_copies_it():
    def heat(start, turns=200):
        history = np.zeros_like(start, shape=(turns, len(start)))
        history[0] = start
        for t in range(1, turns):
            history[t] = history[t - 1] + 0.1 * np.sin(history[t - 1])
        return np.sum(history**2)

    gradient, found = stages(gw.jit(gw.grad(heat)), random(40))
    assert sum(call.routine.body.loop.size for stage in found for call in stage.calls) < 30 * 200 * 40
    assert_gradients_match([gradient], heat, [random(40)])


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_an_update_spares_arguments_constants_and_values_that_are_still_needed(device):
    constant = random(6)

    def f(x):
        first, second = x.copy(), x * 2
        before = second[1:4]
        third, fourth = second.copy(), gw.tensor(constant) if isinstance(x, gw.Tensor) else constant.copy()
        first[:2], third[1:3], fourth[4:] = 7.0, second[2:4], x[:2]
        return [first, before * 1, third, fourth, second]

    x, compiled = random(6) + 1, gw.jit(f, device)
    for _ in range(2):
        assert_same(compiled(x), f(x))
    assert x.tolist() == (random(6) + 1).tolist()


def test_a_loop_with_a_numpy_step_copies_a_transposed_argument_once():
    def f(xs):
        h = xs[0]
        for x in xs[1:]:
            h = np.cbrt(h * 2 + x)
        return h

    xs = random(3, 30).T
    result, steps = instructions(gw.jit(f), xs)
    assert [node.op.name for step in steps for node in step.outputs].count("contiguous") == 1
    assert_same([result], [f(xs)])


@pytest.mark.parametrize(("dtype", "step"), [(np.int64, 10**17 + 1), (np.int8, 20), (np.uint8, -3)])
def test_a_comparison_stays_exact_as_its_number_grows(dtype, step):
    def f(x, counts):
        for t in range(30):
            x = np.tanh(x + (counts >= t * step))
        return x

    arrays = np.zeros(4), (np.arange(1, 5) * abs(step) - 1).astype(dtype)
    np.testing.assert_allclose(gw.jit(f)(*arrays), f(*arrays), 1e-12)


def test_a_table_that_is_read_and_written_at_indices_is_copied_once():
    def f(table, rows):
        table, total = table.copy(), 0
        for t in range(20):
            before, unrelated = table[rows[t]], table[rows[-1 - t]]
            table[rows[t]] = np.tanh(before) + 0.1
            total = total + unrelated * table[rows[t], :1]
        return table, total

    arrays = random(9, 4), np.random.default_rng(0).integers(9, size=(20, 3))
    results, steps = instructions(gw.jit(f), *arrays)
    assert_same(list(results), list(f(*arrays)))
    written = [x.node for routine in routines(steps) for x in routine.operands if x.is_written]
    assert sum((node.op.name, node.shape) == ("copy", (9, 4)) for node in written) == 1


@pytest.mark.parametrize("grows", [False, True])
def test_arrays_of_changing_sizes_share_their_memory(grows):
    def f(x):
        for _ in range(30):
            x = np.pad(np.tanh(x), 9) if grows else np.tanh(x[18:] + x[:-18])
            x = x - np.mean(x)
        return x

    x = random(5000)
    with mock.patch("gradwalk.engine.backends.compile_budget.MOST_COMPILED_LINES", 10**6):
        result, (run,) = instructions(gw.jit(f), x)
    np.testing.assert_allclose(result, f(x), atol=1e-9)
    assert run.table.scratch < 6 * x.nbytes
