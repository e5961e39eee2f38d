"""Small programs for the benchmark, each of which shows one cost.

Each takes an array library and returns `f`, its arguments, and which of them get a gradient.
"""

import functools

import numpy as np


def draw(shapes, dtype=np.float64, scale=1.0):
    rng = np.random.default_rng(0)
    return [(rng.normal(size=shape) * scale).astype(dtype) for shape in shapes]


def repeat(xp, step, state, items):
    """Apply `step` to the state for each item. JAX gets a `scan`, as it would compile every turn of a loop."""
    if xp.__name__ != "jax.numpy":
        return functools.reduce(step, items, state)
    from jax import lax

    last, _ = lax.scan(lambda *both: (step(*both), None), state, xp.asarray(items))
    return last


def chain(xp, dtype=np.float32, size=1_000_000):
    """A dozen elementwise ops on long vectors."""

    def f(x, w, b):
        bump = xp.tanh(x * w + b) ** 2 * xp.exp(-x * x)
        return xp.sum(bump + xp.log1p(x * x))

    return f, draw([size] * 3, dtype), (0, 1, 2)


def rosenbrock(xp, size=1_000_000):
    """Each element meets its neighbour."""

    def f(x):
        valley = 100.0 * (x[1:] - x[:-1] ** 2) ** 2
        return xp.sum(valley + (1 - x[:-1]) ** 2)

    return f, draw([size]), (0,)


def tiny_mlp(xp, size=100):
    """2 → 16 → 16 → 1, where the cost of each call outweighs the arithmetic."""

    def f(w1, b1, w2, b2, w3, b3, x, y):
        first = xp.tanh(x @ w1 + b1)
        second = xp.tanh(first @ w2 + b2)
        return xp.mean((second @ w3 + b3 - y) ** 2)

    return f, draw([(2, 16), 16, (16, 16), 16, (16, 1), 1, (size, 2), (size, 1)], scale=0.5), tuple(range(6))


def mlp(xp, size=128, widths=(784, 256, 10)):
    """A classifier whose time goes into two matrix products."""
    inputs, hidden, classes = widths

    def f(w1, b1, w2, b2, x, one_hot):
        z = x @ w1 + b1
        scores = xp.where(z > 0, z, 0.0) @ w2 + b2
        scores = scores - xp.amax(scores, axis=1, keepdims=True)
        return xp.mean(xp.log(xp.sum(xp.exp(scores), axis=1)) - xp.sum(scores * one_hot, axis=1))

    arrays = draw([(inputs, hidden), hidden, (hidden, classes), classes, (size, inputs)], np.float32, 0.1)
    return f, [*arrays, np.eye(classes, dtype=np.float32)[np.arange(size) % classes]], (0, 1, 2, 3)


def scalar_net(relu, size=16):
    """2 → 16 → 16 → 1 in single numbers: about 700 ops for each of `size` points."""
    points = draw([(size, 3)])[0].tolist()

    def layer(supply, inputs, width):
        outputs = []
        for _ in range(width):
            total = next(supply)
            for value in inputs:
                total = total + next(supply) * value
            outputs.append(total)
        return outputs

    def f(params):
        loss = 0.0
        for x, y, target in points:
            supply = iter(params)
            first = [relu(z) for z in layer(supply, [x, y], 16)]
            second = [relu(z) for z in layer(supply, first, 16)]
            loss = loss + (layer(supply, second, 1)[0] - target) ** 2
        return loss

    return f, [draw([3 * 16 + 17 * 16 + 17], scale=0.3)[0].tolist()], (0,)


def activation(xp, size=2000):
    """A tanh and a cube, with a scale and a shift for each column."""

    def f(x, scale, shift):
        z = x * scale + shift
        return xp.sum(0.5 * z * (1 + xp.tanh(0.7978845608 * (z + 0.044715 * z**3))))

    return f, draw([(size, 512), 512, 512], np.float32), (0, 1, 2)


def gelu_norm(xp, size=2000):
    """GELU and a layer norm: broadcasts, and reductions in the middle."""

    def f(x, gain, bias):
        h = 0.5 * x * (1 + xp.tanh(0.7978845608 * (x + 0.044715 * x**3)))
        centred = h - xp.mean(h, axis=1, keepdims=True)
        scaled = centred / xp.sqrt(xp.mean(centred**2, axis=1, keepdims=True) + 1e-5)
        return xp.sum(xp.sin(scaled * gain + bias) ** 2)

    return f, draw([(size, 500), 500, 500], np.float32), (0, 1, 2)


def smoothness(xp, size=1000):
    """The total variation of an image: slices along two axes."""

    def f(image):
        down, across = image[1:, :-1] - image[:-1, :-1], image[:-1, 1:] - image[:-1, :-1]
        return xp.sum(xp.sqrt(down**2 + across**2 + 0.01))

    return f, draw([(size, 1000)]), (0,)
