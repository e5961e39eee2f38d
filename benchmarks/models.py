"""Whole models for the benchmark, in the form of workloads.py. The compiler was tuned on these."""

import itertools

import numpy as np
from workloads import draw, repeat


def singles(*shapes):
    return draw(shapes, np.float32, 0.3)


def log_probabilities(xp, scores):
    shifted = scores - xp.amax(scores, axis=-1, keepdims=True)
    total = xp.sum(xp.exp(shifted), axis=-1, keepdims=True)
    return shifted - xp.log(total)


def standardised(xp, x, axis):
    deviation = x - xp.mean(x, axis=axis, keepdims=True)
    variance = xp.mean(deviation**2, axis=axis, keepdims=True)
    return deviation / xp.sqrt(variance + 1e-5)


def rnn(xp, size=50):
    """16 hidden units over `size` steps, for a batch of 8."""

    def f(recurrent, reading, sequence):
        def step(hidden, inputs):
            return xp.tanh(hidden @ recurrent + inputs @ reading)

        return xp.sum(repeat(xp, step, xp.tanh(sequence[0] @ reading), sequence[1:]) ** 2)

    return f, singles((16, 16), (4, 16), (size, 8, 4)), (0, 1)


def lstm(xp):
    """32 hidden units over 20 steps, for a batch of 16. The gates are slices of one product."""

    def f(recurrent, reading, bias, sequence, initial):
        def step(state, inputs):
            hidden, cell = state
            gates = hidden @ recurrent + inputs @ reading + bias
            admit, keep, show = (1 / (1 + xp.exp(-gates[:, 32 * n : 32 * (n + 1)])) for n in range(3))
            cell = keep * cell + admit * xp.tanh(gates[:, -32:])
            return show * xp.tanh(cell), cell

        hidden, _ = repeat(xp, step, (initial, initial), sequence)
        return xp.mean(hidden**2)

    return f, singles((32, 128), (8, 128), 128, (20, 16, 8), (16, 32)), (0, 1, 2)


def pendulum(xp):
    """64 pendulums over 300 steps of the semi-implicit Euler method."""
    dt = 0.01

    def swing(state, _):
        theta, omega = state
        omega = omega - dt * xp.sin(theta)
        return theta + dt * omega, omega

    def f(*start):
        theta, _ = repeat(xp, swing, start, np.arange(300))
        return xp.sum(theta**2)

    return f, draw([64, 64], scale=0.3), (0, 1)


def attention(xp):
    """A layer norm and one head of width 64, for 16 sequences of 64 tokens."""

    def f(to_query, to_key, to_value, tokens):
        tokens = standardised(xp, tokens, axis=-1)
        queries, keys, values = tokens @ to_query, tokens @ to_key, tokens @ to_value
        scores = queries @ xp.swapaxes(keys, -1, -2) / 8
        return xp.mean((xp.exp(log_probabilities(xp, scores)) @ values - tokens) ** 2)

    return f, singles(*[(64, 64)] * 3, (16, 64, 64)), (0, 1, 2)


def softmax_rows(xp):
    """The cross-entropy of 1,024 rows of 1,000 classes."""

    def f(scores, labels):
        return -xp.mean(log_probabilities(xp, scores) * labels)

    return f, singles((1024, 1000), (1024, 1000)), (0,)


def batch_norm(xp):
    """Means down the 256 columns of a batch of 2,048."""

    def f(batch, scale, shift):
        return xp.sum(xp.tanh(standardised(xp, batch, axis=0) * scale + shift))

    return f, singles((2048, 256), 256, 256), (0, 1, 2)


def small_conv(xp):
    """Eight 3×3 filters on 32 images of 28×28, as a sum of shifted slices."""

    def f(filters, images):
        features = 0
        for down, across in itertools.product(range(3), repeat=2):
            features = features + images[:, down : down + 26, across : across + 26, None] * filters[down, across]
        return xp.mean(xp.tanh(features) ** 2)

    return f, singles((3, 3, 8), (32, 28, 28)), (0,)


def kalman_filter(xp):
    """The likelihood of 100 noisy positions under a Kalman filter, to learn its dynamics and noise."""

    def f(dynamics, log_q, log_r, sensor, mean, cov, readings):
        q, r = xp.diag(xp.exp(log_q)), xp.diag(xp.exp(log_r))

        def step(state, reading):
            mean, cov, loss = state
            mean = dynamics @ mean
            cov = dynamics @ cov @ dynamics.T + q
            surprise = reading - sensor @ mean
            spread = sensor @ cov @ sensor.T + r
            precision = xp.linalg.inv(spread)
            gain = cov @ sensor.T @ precision
            loss = loss + 0.5 * (surprise @ precision @ surprise + xp.log(xp.linalg.det(spread)))
            return mean + gain @ surprise, cov - gain @ sensor @ cov, loss

        return repeat(xp, step, (mean, cov, xp.zeros_like(mean[0])), readings)[2]

    log_q, log_r, moves = draw([4, 2, (100, 2)], scale=0.5)
    dynamics = np.eye(4) + 0.1 * np.eye(4, k=2)
    return f, [dynamics, log_q, log_r, np.eye(2, 4), np.zeros(4), np.eye(4), np.cumsum(moves, axis=0)], (0, 1, 2)


def gaussian_process(xp):
    """The likelihood of 200 points under a squared-exponential kernel. Its time goes into LAPACK."""

    def f(log_lengths, log_noise, points, targets, identity):
        scaled = points / xp.exp(log_lengths)
        distances = xp.sum((scaled[:, None] - scaled) ** 2, axis=-1)
        covariance = xp.exp(-distances / 2) + xp.exp(log_noise) * identity
        return targets @ xp.linalg.solve(covariance, targets) + xp.linalg.slogdet(covariance)[1]

    return f, [*draw([3, 1, (200, 3), 200]), np.eye(200)], (0, 1)


MODELS = [rnn, lstm, pendulum, attention, softmax_rows, batch_norm, small_conv, kalman_filter, gaussian_process]
