"""Eight whole models from courses in machine learning and scientific computing."""

import numpy as np
from workloads import draw, repeat


def neural_ode(xp):
    """A neural ODE that carries 128 points in the plane to their targets in 20 Runge-Kutta steps."""
    dt = 0.05

    def f(w1, b1, w2, b2, start, target):
        def velocity(z):
            return xp.tanh(z @ w1 + b1) @ w2 + b2

        def step(z, _):
            k1 = velocity(z)
            k2 = velocity(z + dt / 2 * k1)
            k3 = velocity(z + dt / 2 * k2)
            k4 = velocity(z + dt * k3)
            return z + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)

        end = repeat(xp, step, start, np.arange(20))
        return xp.mean(xp.sum((end - target) ** 2, axis=1))

    return f, draw([(2, 50), 50, (50, 2), 2, (128, 2), (128, 2)], np.float32, 0.4), (0, 1, 2, 3)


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


def highway_network(xp):
    """A classifier with 20 highway layers, each of which has a gate that mixes its output with its input."""
    depth, width, batch = 20, 50, 100

    def f(w_in, w_layer, b_layer, w_gate, b_gate, w_out, x, labels):
        def layer(h, i):
            gate = 1 / (1 + xp.exp(-(h @ w_gate[i] + b_gate[i] - 2)))
            return gate * xp.tanh(h @ w_layer[i] + b_layer[i]) + (1 - gate) * h

        scores = repeat(xp, layer, xp.tanh(x @ w_in), np.arange(depth)) @ w_out
        return xp.mean(xp.log(xp.sum(xp.exp(scores), axis=1)) - scores[xp.arange(batch), labels])

    stacked = [(depth, width, width), (depth, width)]
    arrays = draw([(64, width), *stacked, *stacked, (width, 10), (batch, 64)], np.float32, 0.2)
    return f, [*arrays, np.random.default_rng(1).integers(10, size=batch)], tuple(range(6))


def text_cnn(xp):
    """A sentiment classifier: word embeddings, filters 3, 4 and 5 words wide, and the maximum over each sentence."""
    words, length, batch = 5000, 40, 32

    def f(embedding, filters3, filters4, filters5, bias, w_out, tokens, liked):
        x = embedding[tokens]
        features = []
        for filters in (filters3, filters4, filters5):
            width = len(filters)
            response = sum(x[:, k : length - width + 1 + k] @ filters[k] for k in range(width))
            features.append(xp.amax(response, axis=1))
        h = xp.concatenate(features, axis=1) + bias
        logit = xp.where(h > 0, h, 0.0) @ w_out
        return xp.mean(xp.log1p(xp.exp(logit)) - liked * logit)

    rng = np.random.default_rng(1)
    weights = draw([(words, 50), (3, 50, 32), (4, 50, 32), (5, 50, 32), 96, 96], np.float32, 0.1)
    data = [rng.integers(words, size=(batch, length)), rng.integers(2, size=batch).astype(np.float32)]
    return f, [*weights, *data], tuple(range(6))


def graph_sage(xp):
    """Two GraphSAGE layers that classify 1,000 nodes, each joined to the mean of 8 sampled neighbours."""
    nodes = 1000

    def f(w1, w2, w_out, x, neighbours, labels):
        h = x
        for w in (w1, w2):
            h = xp.concatenate([h, xp.mean(h[neighbours], axis=1)], axis=1) @ w
            h = xp.where(h > 0, h, 0.0)
            h = h / xp.sqrt(xp.sum(h**2, axis=1, keepdims=True) + 1e-6)
        scores = h @ w_out
        return xp.mean(xp.log(xp.sum(xp.exp(scores), axis=1)) - scores[xp.arange(nodes), labels])

    rng = np.random.default_rng(1)
    arrays = draw([(100, 32), (64, 32), (32, 7), (nodes, 50)], np.float32, 0.3)
    return f, [*arrays, rng.integers(nodes, size=(nodes, 8)), rng.integers(7, size=nodes)], (0, 1, 2)


def bundle_adjustment(xp):
    """The error of reprojecting 1,000 points into 20 cameras, over 8,000 sightings."""
    sightings = 8000

    def cross(a, b):
        return xp.roll(a, -1, 1) * xp.roll(b, 1, 1) - xp.roll(a, 1, 1) * xp.roll(b, -1, 1)

    def f(rotations, shifts, focals, points, camera, point, pixels):
        turn, p = rotations[camera], points[point]
        angle = xp.sqrt(xp.sum(turn**2, axis=1, keepdims=True))
        axis = turn / angle
        along = axis * xp.sum(axis * p, axis=1, keepdims=True)
        seen = along + (p - along) * xp.cos(angle) + cross(axis, p) * xp.sin(angle) + shifts[camera]
        projected = focals[camera][:, None] * seen[:, :2] / seen[:, 2:]
        return xp.mean(xp.log1p(xp.sum((projected - pixels) ** 2, axis=1)))

    rng = np.random.default_rng(1)
    rotations, shifts, focals, points, pixels = draw([(20, 3), (20, 3), 20, (1000, 3), (sightings, 2)], scale=0.5)
    data = [rng.integers(20, size=sightings), rng.integers(1000, size=sightings), pixels]
    return f, [rotations, shifts + np.array([0, 0, 6]), focals + 5, points, *data], (0, 1, 2, 3)


def style_transfer(xp):
    """The loss of style transfer on a colour image: a 5x5 filter bank, the Gram matrix and the channel means."""
    size, channels = 64, 16
    inner = size - 4

    def f(image, filters, content, style_gram, style_mean):
        shifted = [image[i : i + inner, j : j + inner] for i in range(5) for j in range(5)]
        z = xp.concatenate(shifted, axis=2).reshape(inner * inner, 75) @ filters
        features = xp.where(z > 0, z, 0.0)
        mean = xp.mean(features, axis=0)
        gram = (features - mean).T @ (features - mean) / inner**2
        style = xp.sum((gram - style_gram) ** 2) + xp.sum((mean - style_mean) ** 2)
        return xp.mean((features - content) ** 2) + 0.1 * style

    shapes = [(size, size, 3), (75, channels), (inner * inner, channels), (200, channels)]
    image, filters, content, style = draw(shapes, np.float32, 0.3)
    return f, [image, filters, np.abs(content), style.T @ style / 200, np.abs(style).mean(axis=0)], (0,)


def cox_survival(xp):
    """Cox's partial likelihood for 5,000 patients, longest survivor first, with an effect for each hospital."""
    patients = 5000

    def f(beta, hospital_effect, x, hospital, died):
        centred = x - xp.mean(x, axis=0)
        standard = centred / xp.sqrt(xp.mean(centred**2, axis=0))
        risk = standard @ beta + hospital_effect[hospital]
        at_risk = xp.cumsum(xp.exp(risk), axis=0)
        fit = xp.sum(died * (risk - xp.log(at_risk))) / xp.sum(died)
        return 0.01 * xp.sum(xp.abs(beta)) + 0.1 * xp.sum(hospital_effect**2) - fit

    rng = np.random.default_rng(1)
    data = [rng.integers(40, size=patients), (rng.random(patients) < 0.6).astype(np.float32)]
    return f, [*draw([24, 40, (patients, 24)], np.float32, 0.2), *data], (0, 1)


MODELS = [
    neural_ode,
    kalman_filter,
    highway_network,
    text_cnn,
    graph_sage,
    bundle_adjustment,
    style_transfer,
    cox_survival,
]
